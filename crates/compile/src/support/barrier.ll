; Barriers of the block. The hardware has one, for all waves; what else PTX has is counted in LDS.

define internal void @ptx.barrier() #1 {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

@ptx.barrier.votes = internal addrspace(3) global i32 undef, align 4

; The first barrier lets the last count be read. Every wave clears, since any other may have ended.
define internal i32 @ptx.barrier.count(i32 %vote) #1 {
  call void @ptx.barrier()
  %stale = atomicrmw volatile and ptr addrspace(3) @ptx.barrier.votes, i32 0 syncscope("workgroup") monotonic
  call void @ptx.barrier()
  %before = atomicrmw add ptr addrspace(3) @ptx.barrier.votes, i32 %vote syncscope("workgroup") monotonic
  call void @ptx.barrier()
  %count = load i32, ptr addrspace(3) @ptx.barrier.votes
  ret i32 %count
}

; Each barrier has four fields of 16 bits. From the lowest: the threads that have arrived, their votes, the votes that
; it last opened with, and how often it has opened. The upper two are its last opening.
@ptx.barrier.states = internal addrspace(3) global [16 x i64] undef, align 8

define internal ptr addrspace(3) @ptx.barrier.state(i32 %barrier) #1 {
  %index = and i32 %barrier, 15
  %state = getelementptr i64, ptr addrspace(3) @ptx.barrier.states, i32 %index
  ret ptr addrspace(3) %state
}

define internal void @ptx.barrier.reset() #1 {
start:
  br label %clear
clear:
  %barrier = phi i32 [ 0, %start ], [ %next, %clear ]
  %state = call ptr addrspace(3) @ptx.barrier.state(i32 %barrier)
  %stale = atomicrmw volatile and ptr addrspace(3) %state, i64 0 syncscope("workgroup") monotonic
  %next = add i32 %barrier, 1
  %done = icmp eq i32 %next, 16
  br i1 %done, label %end, label %clear
end:
  call void @ptx.barrier()
  ret void
}

; A warp counts as 32 threads, and its first active lane speaks for it. A lane's vote is above the barrier's number.
define internal i32 @ptx.barrier.arrive(i32 %barrier, i32 %threads) #1 {
start:
  fence syncscope("workgroup") release
  %state = call ptr addrspace(3) @ptx.barrier.state(i32 %barrier)
  %vote = icmp ugt i32 %barrier, 15
  %voters = call i32 @ptx.ballot(i1 %vote)
  %votes = call i32 @llvm.ctpop.i32(i32 %voters)
  %placed = shl i32 %votes, 16
  %brought = or i32 %placed, 32
  %addend = zext i32 %brought to i64
  %active = call i32 @ptx.ballot(i1 true)
  %leader = call i32 @llvm.cttz.i32(i32 %active, i1 false)
  %in.wave = call i32 @ptx.wave.lane()
  %lane = and i32 %in.wave, 31
  %leads = icmp eq i32 %lane, %leader
  br i1 %leads, label %try, label %end
try:
  %old = phi i64 [ 0, %start ], [ %seen, %try ]
  %counted = add i64 %old, %addend
  %low = trunc i64 %counted to i32
  %arrived = and i32 %low, 65535
  %opens = icmp uge i32 %arrived, %threads
  %filled = or i64 %old, u0xFFFFFFFFFFFF
  %cleared = add i64 %filled, 1
  %raised = shl i64 %counted, 16
  %tally = and i64 %raised, u0xFFFF00000000
  %opened = or i64 %cleared, %tally
  %new = select i1 %opens, i64 %opened, i64 %counted
  %outcome = cmpxchg ptr addrspace(3) %state, i64 %old, i64 %new syncscope("workgroup") monotonic monotonic
  %seen = extractvalue { i64, i1 } %outcome, 0
  %swapped = extractvalue { i64, i1 } %outcome, 1
  br i1 %swapped, label %end, label %try
end:
  %found = phi i64 [ 0, %start ], [ %seen, %try ]
  %upper = lshr i64 %found, 32
  %opening = trunc i64 %upper to i32
  %shared = call i32 @ptx.shuffle(i32 %opening, i32 %leader)
  ret i32 %shared
}

define internal i32 @ptx.barrier.opening(i32 %barrier) #1 {
  %state = call ptr addrspace(3) @ptx.barrier.state(i32 %barrier)
  %fields = load atomic i64, ptr addrspace(3) %state syncscope("workgroup") acquire, align 8
  %upper = lshr i64 %fields, 32
  %opening = trunc i64 %upper to i32
  ret i32 %opening
}
