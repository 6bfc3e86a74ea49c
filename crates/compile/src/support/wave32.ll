; A wave of 32 lanes, which is one warp.

define internal i32 @ptx.wave.lane() #1 {
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  ret i32 %lane
}

define internal i64 @ptx.wave.ballot(i1 %condition) #1 {
  %lanes = call i32 @llvm.amdgcn.ballot.i32(i1 %condition)
  %wide = zext i32 %lanes to i64
  ret i64 %wide
}

; The lane of the wave at which the thread's warp starts.
define internal i32 @ptx.warp.start() #1 {
  ret i32 0
}
