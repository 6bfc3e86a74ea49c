// Each rank of an MPI job fills in its own number on the GPU, and the last then overruns its buffer.
#include <mpi.h>

#include <cstdio>

__global__ void store(int* out, int index, int value) {
  out[index] = value;  // FAULT store
}

int main(int argc, char** argv) {
  int rank, ranks, own, total, *value;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  cudaMalloc(&value, sizeof *value);
  store<<<1, 1>>>(value, 0, rank + 1);
  cudaMemcpy(&own, value, sizeof own, cudaMemcpyDeviceToHost);
  MPI_Allreduce(&own, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("total %d\n", total);
  if (rank == ranks - 1) store<<<1, 1>>>(value, 1, 0);
  cudaDeviceSynchronize();
  return MPI_Finalize();
}
