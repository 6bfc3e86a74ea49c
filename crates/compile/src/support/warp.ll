; Operations across the 32 lanes of a warp. Their loops take the same way in every lane, so none parts the wave.

; The warp's own half of a mask of the wave.
define internal i32 @ptx.warp.part(i64 %lanes) #1 {
  %start = call i32 @ptx.warp.start()
  %shift = zext i32 %start to i64
  %shifted = lshr i64 %lanes, %shift
  %part = trunc i64 %shifted to i32
  ret i32 %part
}

define internal i32 @ptx.ballot(i1 %condition) #1 {
  %lanes = call i64 @ptx.wave.ballot(i1 %condition)
  %part = call i32 @ptx.warp.part(i64 %lanes)
  ret i32 %part
}

define internal void @ptx.warp.barrier() #1 {
  fence syncscope("wavefront") release
  call void @llvm.amdgcn.wave.barrier()
  fence syncscope("wavefront") acquire
  ret void
}

define internal i32 @ptx.shuffle(i32 %value, i32 %source) #1 {
  %start = call i32 @ptx.warp.start()
  %lane = or i32 %start, %source
  %address = shl i32 %lane, 2
  %taken = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  ret i32 %taken
}

; The active lanes of the warp that have the same two words. Each turn serves all that are like the first one left.
define internal i32 @ptx.match(i32 %low, i32 %high) #1 {
start:
  %active = call i64 @ptx.wave.ballot(i1 true)
  br label %turn
turn:
  %left = phi i64 [ %active, %start ], [ %rest, %turn ]
  %known = phi i64 [ 0, %start ], [ %found, %turn ]
  %first = call i64 @llvm.cttz.i64(i64 %left, i1 false)
  %lane = trunc i64 %first to i32
  %its.low = call i32 @llvm.amdgcn.readlane.i32(i32 %low, i32 %lane)
  %its.high = call i32 @llvm.amdgcn.readlane.i32(i32 %high, i32 %lane)
  %same.low = icmp eq i32 %low, %its.low
  %same.high = icmp eq i32 %high, %its.high
  %same = and i1 %same.low, %same.high
  %alike = call i64 @ptx.wave.ballot(i1 %same)
  %found = select i1 %same, i64 %alike, i64 %known
  %others = xor i64 %alike, -1
  %rest = and i64 %left, %others
  %done = icmp eq i64 %rest, 0
  br i1 %done, label %end, label %turn
end:
  %part = call i32 @ptx.warp.part(i64 %found)
  ret i32 %part
}

; Each turn brings one active lane's value to those of the other lanes that name it.
define internal i32 @ptx.reduce(i32 %value, i32 %operation, i32 %members) #1 {
start:
  %active = call i64 @ptx.wave.ballot(i1 true)
  %own = call i32 @ptx.wave.lane()
  br label %turn
turn:
  %left = phi i64 [ %active, %start ], [ %rest, %turn ]
  %known = phi i32 [ %value, %start ], [ %total, %turn ]
  %first = call i64 @llvm.cttz.i64(i64 %left, i1 false)
  %lane = trunc i64 %first to i32
  %its = call i32 @llvm.amdgcn.readlane.i32(i32 %value, i32 %lane)
  %combined = call i32 @ptx.combine(i32 %known, i32 %its, i32 %operation)
  %bit = shl i64 1, %first
  %in.warp = call i32 @ptx.warp.part(i64 %bit)
  %in.members = and i32 %in.warp, %members
  %is.member = icmp ne i32 %in.members, 0
  %is.other = icmp ne i32 %lane, %own
  %counts = and i1 %is.member, %is.other
  %total = select i1 %counts, i32 %combined, i32 %known
  %rest = xor i64 %left, %bit
  %done = icmp eq i64 %rest, 0
  br i1 %done, label %end, label %turn
end:
  ret i32 %total
}

; The operations are in the order of the table in ops/collective.rs.
define internal i32 @ptx.combine(i32 %a, i32 %b, i32 %operation) #1 {
  %add = add i32 %a, %b
  %and = and i32 %a, %b
  %or = or i32 %a, %b
  %xor = xor i32 %a, %b
  %umin = call i32 @llvm.umin.i32(i32 %a, i32 %b)
  %umax = call i32 @llvm.umax.i32(i32 %a, i32 %b)
  %smin = call i32 @llvm.smin.i32(i32 %a, i32 %b)
  %smax = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  %with.add = insertelement <8 x i32> poison, i32 %add, i32 0
  %with.and = insertelement <8 x i32> %with.add, i32 %and, i32 1
  %with.or = insertelement <8 x i32> %with.and, i32 %or, i32 2
  %with.xor = insertelement <8 x i32> %with.or, i32 %xor, i32 3
  %with.umin = insertelement <8 x i32> %with.xor, i32 %umin, i32 4
  %with.umax = insertelement <8 x i32> %with.umin, i32 %umax, i32 5
  %with.smin = insertelement <8 x i32> %with.umax, i32 %smin, i32 6
  %all = insertelement <8 x i32> %with.smin, i32 %smax, i32 7
  %chosen = extractelement <8 x i32> %all, i32 %operation
  ret i32 %chosen
}
