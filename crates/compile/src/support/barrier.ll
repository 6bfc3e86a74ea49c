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

; For each barrier, how often it has opened in the upper half, and the threads that have arrived since in the lower.
@ptx.barrier.states = internal addrspace(3) global [16 x i32] undef, align 4

define internal ptr addrspace(3) @ptx.barrier.state(i32 %barrier) #1 {
  %index = and i32 %barrier, 15
  %state = getelementptr i32, ptr addrspace(3) @ptx.barrier.states, i32 %index
  ret ptr addrspace(3) %state
}

define internal void @ptx.barrier.reset() #1 {
start:
  br label %clear
clear:
  %barrier = phi i32 [ 0, %start ], [ %next, %clear ]
  %state = call ptr addrspace(3) @ptx.barrier.state(i32 %barrier)
  %stale = atomicrmw volatile and ptr addrspace(3) %state, i32 0 syncscope("workgroup") monotonic
  %next = add i32 %barrier, 1
  %done = icmp eq i32 %next, 16
  br i1 %done, label %end, label %clear
end:
  call void @ptx.barrier()
  ret void
}

; A warp counts as 32 threads, and its first active lane speaks for it. Gives the generation that it arrived in.
define internal i32 @ptx.barrier.arrive(i32 %barrier, i32 %threads) #1 {
start:
  fence syncscope("workgroup") release
  %state = call ptr addrspace(3) @ptx.barrier.state(i32 %barrier)
  %active = call i32 @ptx.ballot(i1 true)
  %leader = call i32 @llvm.cttz.i32(i32 %active, i1 false)
  %in.wave = call i32 @ptx.wave.lane()
  %lane = and i32 %in.wave, 31
  %leads = icmp eq i32 %lane, %leader
  br i1 %leads, label %try, label %end
try:
  %old = phi i32 [ 0, %start ], [ %seen, %try ]
  %counted = add i32 %old, 32
  %arrived = and i32 %counted, 65535
  %opens = icmp uge i32 %arrived, %threads
  %filled = or i32 %old, 65535
  %opened = add i32 %filled, 1
  %new = select i1 %opens, i32 %opened, i32 %counted
  %outcome = cmpxchg ptr addrspace(3) %state, i32 %old, i32 %new syncscope("workgroup") monotonic monotonic
  %seen = extractvalue { i32, i1 } %outcome, 0
  %swapped = extractvalue { i32, i1 } %outcome, 1
  br i1 %swapped, label %end, label %try
end:
  %found = phi i32 [ 0, %start ], [ %seen, %try ]
  %shared = call i32 @ptx.shuffle(i32 %found, i32 %leader)
  %generation = lshr i32 %shared, 16
  ret i32 %generation
}

define internal i32 @ptx.barrier.generation(i32 %barrier) #1 {
  %state = call ptr addrspace(3) @ptx.barrier.state(i32 %barrier)
  %word = load atomic i32, ptr addrspace(3) %state syncscope("workgroup") acquire, align 4
  %generation = lshr i32 %word, 16
  ret i32 %generation
}
