# `run` beside PoCL, and a debug build beside an optimised one.

compare "large basic" run PoCL
compare "large further" run PoCL

"$cuda/bin/nvcc" -O2 -G -arch=sm_80 -L "$cuda/lib" cuda.cu -o "$work/-G"
compare "large basic" "run of -G" run
