# Memory over a million launches, and the time for 100,000 allocations and a million faulting threads.

"$cuda/bin/nvcc" -O2 -arch=sm_80 -lineinfo -L "$cuda/lib" ../tests/programs/hostile/conditions.cu -o "$work/conditions"

printf '\n| Endurance | `run` | `check` |\n|---|--:|--:|\n'
printf '| MiB held after 100,000 launches, and after a million |'
for tool in run check; do
  record launches.out "$warpglass" $tool "$work/conditions" many_launches 1000000
  awk '/^holds/ { held[++n] = $2 / 1024 } END { printf " %.1f, %.1f |", held[1], held[2] }' "$work/launches.out"
done
echo
for row in "An overrun among 100,000 live allocations:many_allocations 100000" "2^20 faulting threads:million_faults"; do
  read -ra arguments <<<"${row#*:}"
  printf '| %s, ms |' "${row%:*}"
  for tool in run check; do
    elapsed=$(nanoseconds "$warpglass" $tool --error-exitcode 0 "$work/conditions" "${arguments[@]}")
    printf ' %s |' $((elapsed / 1000000))
  done
  echo
done
