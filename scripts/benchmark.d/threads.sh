# The speed-up from one worker thread to all cores. PoCL's shows what the machine allows.

for tool in run check profile PoCL; do
  compare "large basic" "$tool on one thread" $tool
done
