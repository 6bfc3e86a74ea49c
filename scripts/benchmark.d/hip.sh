# The HIP build for each of AMD's targets beside the CUDA build.

rocm=$toolchains/rocm6
hipcc --offload-arch=gfx90a -std=c++17 -w hip.hip -o "$work/gfx90a"
for target in gfx942 gfx1100; do
  clang++-19 -O3 -w --offload-arch=$target --hip-version=6.2.0 --rocm-path="$rocm/rocm" \
    --rocm-device-lib-path="$rocm/rocm/lib/amdgcn/bitcode" -I "$rocm/headers" hip.hip \
    -L "$rocm/rocm/lib" -lamdhip64 -Wl,--allow-shlib-undefined -o "$work/$target"
done

for group in basic further; do
  for target in gfx90a gfx942 gfx1100; do
    compare "large $group" "run of $target" run
  done
done
