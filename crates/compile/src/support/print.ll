; printf and assert, as messages to the host through AMD's device library.

declare i64 @__ockl_printf_begin(i64)

declare i64 @__ockl_fprintf_stderr_begin()

declare i64 @__ockl_printf_append_args(i64, i32, i64, i64, i64, i64, i64, i64, i64, i32)

declare i64 @__ockl_printf_append_string_n(i64, ptr, i64, i32)

define internal i64 @ptx.print.words(i64 %message, i32 %count, i64 %word, i32 %ends) #0 noinline {
  %longer = call i64 @__ockl_printf_append_args(i64 %message, i32 %count, i64 %word, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i32 %ends)
  ret i64 %longer
}

define internal i64 @ptx.print.string(i64 %message, ptr %string) #0 noinline {
start:
  %is.null = icmp eq ptr %string, null
  br i1 %is.null, label %send, label %measure
measure:
  %index = phi i64 [ 0, %start ], [ %next, %measure ]
  %place = getelementptr i8, ptr %string, i64 %index
  %letter = load i8, ptr %place
  %next = add i64 %index, 1
  %is.end = icmp eq i8 %letter, 0
  br i1 %is.end, label %send, label %measure
send:
  %length = phi i64 [ 0, %start ], [ %next, %measure ]
  %longer = call i64 @__ockl_printf_append_string_n(i64 %message, ptr %string, i64 %length, i32 0)
  ret i64 %longer
}

; Only the format tells the sizes of the arguments, each of which is aligned to its size, and which are strings.
; The state is 0 in plain text, and in a conversion the size of an integer: 4, or 8 after `l` and its kin.
define internal i32 @ptx.vprintf(ptr %format, ptr %arguments) #0 noinline {
start:
  %is.null = icmp eq ptr %format, null
  br i1 %is.null, label %refuse, label %begin
refuse:
  ret i32 -1
begin:
  %empty = call i64 @__ockl_printf_begin(i64 0)
  %begun = call i64 @ptx.print.string(i64 %empty, ptr %format)
  br label %read
read:
  %place = phi ptr [ %format, %begin ], [ %after, %pass ], [ %after, %sent ]
  %state = phi i64 [ 0, %begin ], [ %new.state, %pass ], [ %state.after, %sent ]
  %offset = phi i64 [ 0, %begin ], [ %offset, %pass ], [ %offset.after, %sent ]
  %count = phi i32 [ 0, %begin ], [ %count, %pass ], [ %count.after, %sent ]
  %message = phi i64 [ %begun, %begin ], [ %message, %pass ], [ %longer, %sent ]
  %letter = load i8, ptr %place
  %after = getelementptr i8, ptr %place, i64 1
  %is.end = icmp eq i8 %letter, 0
  br i1 %is.end, label %end, label %classify
classify:
  %is.plain = icmp eq i64 %state, 0
  br i1 %is.plain, label %plain, label %conversion
plain:
  %is.percent = icmp eq i8 %letter, 37
  %opened = select i1 %is.percent, i64 4, i64 0
  br label %pass
conversion:
  switch i8 %letter, label %pass [
    i8 37, label %percent
    i8 108, label %long  i8 106, label %long  i8 122, label %long  i8 116, label %long  i8 76, label %long ; ljztL
    i8 42, label %word  i8 99, label %word ; *c
    i8 100, label %integer  i8 105, label %integer  i8 111, label %integer ; dio
    i8 117, label %integer  i8 120, label %integer  i8 88, label %integer ; uxX
    i8 97, label %wide  i8 101, label %wide  i8 102, label %wide  i8 103, label %wide  i8 112, label %wide ; aefgp
    i8 65, label %wide  i8 69, label %wide  i8 70, label %wide  i8 71, label %wide  i8 115, label %wide ; AEFGs
  ]
percent:
  br label %pass
long:
  br label %pass
pass:
  %new.state = phi i64 [ %opened, %plain ], [ %state, %conversion ], [ 0, %percent ], [ 8, %long ]
  br label %read
word:
  br label %fetch
integer:
  br label %fetch
wide:
  br label %fetch
fetch:
  %size = phi i64 [ 4, %word ], [ %state, %integer ], [ 8, %wide ]
  %negated = sub i64 0, %offset
  %padding = urem i64 %negated, %size
  %aligned = add i64 %offset, %padding
  %argument = getelementptr i8, ptr %arguments, i64 %aligned
  %is.word = icmp eq i64 %size, 4
  br i1 %is.word, label %fetch.word, label %fetch.wide
fetch.word:
  %narrow = load i32, ptr %argument
  %extended = sext i32 %narrow to i64
  br label %send.number
fetch.wide:
  %whole = load i64, ptr %argument
  %is.string = icmp eq i8 %letter, 115
  br i1 %is.string, label %send.string, label %send.number
send.string:
  %string = inttoptr i64 %whole to ptr
  %with.string = call i64 @ptx.print.string(i64 %message, ptr %string)
  br label %sent
send.number:
  %number = phi i64 [ %extended, %fetch.word ], [ %whole, %fetch.wide ]
  %with.number = call i64 @ptx.print.words(i64 %message, i32 1, i64 %number, i32 0)
  br label %sent
sent:
  %longer = phi i64 [ %with.string, %send.string ], [ %with.number, %send.number ]
  %offset.after = add i64 %aligned, %size
  %count.after = add i32 %count, 1
  %is.star = icmp eq i8 %letter, 42
  %state.after = select i1 %is.star, i64 %state, i64 0
  br label %read
end:
  %printed = call i64 @ptx.print.words(i64 %message, i32 0, i64 0, i32 1)
  ret i32 %count
}

@ptx.assertion = private addrspace(4) constant [47 x i8] c"%s:%u: %s: Device-side assertion `%s' failed.\0A\00"

; It says what HIP's assert says.
define internal void @ptx.assertfail(ptr %expression, ptr %file, i32 %line, ptr %function) #1 {
  %empty = call i64 @__ockl_fprintf_stderr_begin()
  %begun = call i64 @ptx.print.string(i64 %empty, ptr addrspacecast (ptr addrspace(4) @ptx.assertion to ptr))
  %with.file = call i64 @ptx.print.string(i64 %begun, ptr %file)
  %wide = zext i32 %line to i64
  %with.line = call i64 @ptx.print.words(i64 %with.file, i32 1, i64 %wide, i32 0)
  %with.function = call i64 @ptx.print.string(i64 %with.line, ptr %function)
  %whole = call i64 @ptx.print.string(i64 %with.function, ptr %expression)
  %printed = call i64 @ptx.print.words(i64 %whole, i32 0, i64 0, i32 1)
  call void @llvm.trap()
  ret void
}
