; A wave of 64 lanes, each half of which is a warp.

define internal i32 @ptx.wave.lane() #1 {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  ret i32 %lane
}

define internal i64 @ptx.wave.ballot(i1 %condition) #1 {
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %condition)
  ret i64 %lanes
}

; The lane of the wave at which the thread's warp starts.
define internal i32 @ptx.warp.start() #1 {
  %lane = call i32 @ptx.wave.lane()
  %start = and i32 %lane, 32
  ret i32 %start
}
