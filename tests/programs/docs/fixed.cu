// Stands in for the user's mended kernel in the documentation's examples.
extern "C" __global__ void softmax(float* row, int length) {
  if (threadIdx.x < min(length, 50)) row[threadIdx.x] = 1.0f / length;
}
