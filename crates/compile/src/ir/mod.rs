//! Writes the body of one LLVM function.

mod value;

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Write};

use self::value::Atom;
pub use self::value::Value;

/// LLVM's address spaces for AMD's GPUs, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic = 0,
    Global = 1,
    Shared = 3,
    Constant = 4,
    Local = 5,
}

/// An integer's type also says how it is compared, shifted and extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
    Pointer(Space),
    Vector { count: u32, bits: u32 },
    Void,
}

pub const BOOL: Type = Type::Unsigned(1);
pub const U8: Type = Type::Unsigned(8);
pub const U16: Type = Type::Unsigned(16);
pub const U32: Type = Type::Unsigned(32);
pub const U64: Type = Type::Unsigned(64);
pub const S32: Type = Type::Signed(32);
pub const S64: Type = Type::Signed(64);
pub const F32: Type = Type::Float(32);
pub const F64: Type = Type::Float(64);

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
            Self::Pointer(Space::Shared | Space::Local) => 32,
            Self::Pointer(_) => 64,
            Self::Vector { count, bits } => count * bits,
            Self::Void => 0,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// The integer type of the same signedness and another width.
    pub fn with_bits(self, bits: u32) -> Self {
        if self.is_signed() { Self::Signed(bits) } else { Self::Unsigned(bits) }
    }

    pub fn smallest(self) -> i128 {
        if self.is_signed() { -self.largest() - 1 } else { 0 }
    }

    /// Of an integer type of up to 64 bits.
    pub fn largest(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed()))) - 1
    }

    /// As the names of overloaded intrinsics spell it.
    pub fn suffix(self) -> String {
        format!("{}{}", if matches!(self, Self::Float(_)) { 'f' } else { 'i' }, self.bits())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unsigned(bits) | Self::Signed(bits) => write!(f, "i{bits}"),
            Self::Float(16) => f.write_str("half"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(_) => f.write_str("double"),
            Self::Pointer(Space::Generic) => f.write_str("ptr"),
            Self::Pointer(space) => write!(f, "ptr addrspace({})", space as u8),
            Self::Vector { count, bits } => write!(f, "<{count} x i{bits}>"),
            Self::Void => f.write_str("void"),
        }
    }
}

/// A basic block. The function starts in the default one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "label %block{}", self.0)
    }
}

/// A read or a write of a slot.
#[derive(Clone, Copy)]
pub struct Access {
    pub block: Label,
    /// The identity of its pointer.
    pub slot: usize,
    pub ty: Type,
    pub writes: bool,
}

/// Values refer to it, so that they can be combined with operators.
#[derive(Default)]
pub struct Code {
    slots: RefCell<String>,
    body: RefCell<String>,
    names: RefCell<Vec<String>>,
    temporaries: Cell<u32>,
    labels: Cell<u32>,
    block: Cell<Label>,
    is_terminated: Cell<bool>,
    edges: RefCell<Vec<(Label, Label)>>,
    accesses: RefCell<Vec<Access>>,
    /// The node of metadata that says where the next instructions come from.
    pub location: Cell<Option<usize>>,
}

impl Code {
    pub fn integer(&self, ty: Type, value: impl Into<i128>) -> Value<'_> {
        Value::new(self, ty, Atom::Integer(value.into()))
    }

    /// A parameter, a global or a constant, as the IR spells it.
    pub fn named(&self, ty: Type, name: String) -> Value<'_> {
        let mut names = self.names.borrow_mut();
        names.push(name);
        Value::new(self, ty, Atom::Named(names.len() - 1))
    }

    /// A name that nothing else in the function has, and that recalls one of the PTX.
    pub fn fresh(&self, ty: Type, recalled: &str) -> Value<'_> {
        let letters = recalled.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_');
        let stem: String = letters.skip_while(char::is_ascii_digit).take(60).collect();
        let number = self.names.borrow().len();
        self.named(ty, format!("%{stem}.{number}"))
    }

    /// Stack memory for the whole function.
    pub fn allocate(&self, name: &str, ty: impl Display, alignment: u64) -> Value<'_> {
        let pointer = self.fresh(Type::Pointer(Space::Local), name);
        let mut slots = self.slots.borrow_mut();
        _ = writeln!(slots, "  {} = alloca {ty}, align {alignment}, addrspace(5)", pointer.bare());
        pointer
    }

    /// A slot starts as zero, so that LLVM makes nothing of a register that is read before it is written.
    pub fn slot(&self, name: &str, ty: Type) -> Slot<'_> {
        let pointer = self.allocate(name, ty, ty.bits().div_ceil(8).next_power_of_two().min(8).into());
        _ = writeln!(self.slots.borrow_mut(), "  store {}, {pointer}", self.integer(ty, 0));
        Slot { pointer, ty }
    }

    /// Writes an instruction that has no result.
    pub fn statement(&self, text: impl Display) {
        self.block();
        let location = self.location.get().map(|node| format!(", !dbg !{node}")).unwrap_or_default();
        _ = writeln!(self.body.borrow_mut(), "  {text}{location}");
    }

    /// Writes an instruction whose result has this type.
    pub fn assign(&self, ty: Type, text: impl Display) -> Value<'_> {
        let number = self.temporaries.replace(self.temporaries.get() + 1);
        let result = Value::new(self, ty, Atom::Temporary(number));
        self.statement(format_args!("{} = {text}", result.bare()));
        result
    }

    pub fn call(&self, ty: Type, function: &str, arguments: &[Value<'_>]) -> Value<'_> {
        self.assign(ty, format_args!("call {ty} @{function}({})", list(arguments)))
    }

    pub fn call_void(&self, function: &str, arguments: &[Value<'_>]) {
        self.statement(format_args!("call void @{function}({})", list(arguments)));
    }

    pub fn comment(&self, text: impl Display) {
        self.block();
        _ = writeln!(self.body.borrow_mut(), "  ; {text}");
    }

    pub fn label(&self) -> Label {
        self.labels.set(self.labels.get() + 1);
        Label(self.labels.get())
    }

    /// The block that is being written. After a terminator that is a new one, which nothing reaches.
    pub fn block(&self) -> Label {
        if self.is_terminated.get() {
            self.begin(self.label());
        }
        self.block.get()
    }

    /// Starts a block, into which the one before falls.
    pub fn begin(&self, label: Label) {
        self.jump(label);
        _ = writeln!(self.body.borrow_mut(), "block{}:", label.0);
        self.block.set(label);
        self.is_terminated.set(false);
    }

    pub fn terminate(&self, text: impl Display, successors: &[Label]) {
        self.statement(text);
        self.edges.borrow_mut().extend(successors.iter().map(|&successor| (self.block.get(), successor)));
        self.is_terminated.set(true);
    }

    pub fn jump(&self, label: Label) {
        if !self.is_terminated.get() {
            self.terminate(format_args!("br {label}"), &[label]);
        }
    }

    pub fn branch(&self, condition: Value<'_>, then: Label, otherwise: Label) {
        self.terminate(format_args!("br {condition}, {then}, {otherwise}"), &[then, otherwise]);
    }

    /// Goes to the label whose place in the list is `index`.
    pub fn switch(&self, index: Value<'_>, labels: &[Label], otherwise: Label) {
        let case = |(place, label)| format!("\n    {} {place}, {label}", index.ty);
        let cases: String = labels.iter().enumerate().map(case).collect();
        let successors = [labels, &[otherwise]].concat();
        self.terminate(format_args!("switch {index}, {otherwise} [{cases}\n  ]"), &successors);
    }

    /// What `write` writes runs only if the condition holds.
    pub fn when<T>(&self, condition: Value<'_>, write: impl FnOnce() -> T) -> T {
        let (then, after) = (self.label(), self.label());
        self.branch(condition, then, after);
        self.begin(then);
        let outcome = write();
        self.begin(after);
        outcome
    }

    /// How many blocks there are, and the jumps between them.
    pub fn graph(&self) -> (usize, Vec<(Label, Label)>) {
        (self.labels.get() as usize + 1, self.edges.borrow().clone())
    }

    /// All so far, in order.
    pub fn accesses(&self) -> Vec<Access> {
        self.accesses.borrow().clone()
    }

    pub fn slot_of(&self, access: Access) -> Slot<'_> {
        Slot {
            pointer: Value::new(self, Type::Pointer(Space::Local), Atom::Named(access.slot)),
            ty: access.ty,
        }
    }

    pub fn length(&self) -> usize {
        self.body.borrow().len()
    }

    pub fn text(&self) -> String {
        format!("block0:\n{}{}", self.slots.borrow(), self.body.borrow())
    }
}

/// A variable of one integer type.
#[derive(Clone, Copy)]
pub struct Slot<'c> {
    pub pointer: Value<'c>,
    pub ty: Type,
}

impl<'c> Slot<'c> {
    fn note(self, writes: bool) {
        let code = self.pointer.code;
        let access =
            self.pointer.identity().map(|slot| Access { block: code.block(), slot, ty: self.ty, writes });
        code.accesses.borrow_mut().extend(access);
    }

    pub fn get(self) -> Value<'c> {
        self.note(false);
        self.pointer.code.assign(self.ty, format_args!("load {}, {}", self.ty, self.pointer))
    }

    pub fn set(self, value: impl value::Operand<'c>) {
        let code = self.pointer.code;
        let value = value.like(code.integer(self.ty, 0));
        self.note(true);
        code.statement(format_args!("store {value}, {}", self.pointer));
    }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A string literal of the IR, which can hold any bytes.
pub fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        match byte {
            b' '..=b'~' if !b"\"\\@".contains(&byte) => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}
