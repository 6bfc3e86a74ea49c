//! Whole values as gdb prints them.

use super::numbers::{enumerated, formatted, natural};
use super::scalar::from_bytes;
use super::strings::{character, string};
use super::types::{Kind, Member, Position, Record, Type};
use super::{Contents, Error, Format, MAX_VALUE_BYTES, Options, Result, Scalar, Storage, Value};

/// gdb's `max-depth`: anything deeper is `{...}`.
const MAX_DEPTH: usize = 20;
/// The text beyond which the rest of a value is left out, whatever the limit on elements.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// Where a value's text will stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// After `$1 = `, where a pointer has its type before it.
    Print,
    /// In `info locals`, a table or an editor.
    Listed,
    /// Among a frame's arguments, where a struct or an array is `...`.
    Argument,
}

/// What a value's pointers and references lead to.
pub trait Surroundings {
    fn read(&mut self, address: u64, into: &mut [u8]) -> Result<()>;
    /// The generic address that a pointer, reference or integer of this type means.
    fn generic(&mut self, pointer: &Type, address: u64) -> u64;
    /// The variable or function that an address lies in, as in `tile+8`.
    fn symbol_at(&mut self, address: u64) -> Option<String>;

    /// An address, and what it lies in.
    fn label(&mut self, address: u64) -> String;

    /// The text of the C string at an address, and how many bytes that covers.
    fn string_at(&mut self, address: u64, options: Options) -> (String, u64) {
        const CHUNK: usize = 64;
        let limit = options.elements.min(MAX_VALUE_BYTES as usize);
        let (mut bytes, mut step) = (Vec::new(), CHUNK);
        loop {
            let (mut chunk, start) = (vec![0; step], bytes.len());
            match self.read(address.wrapping_add(start as u64), &mut chunk) {
                Ok(()) => bytes.extend(chunk),
                // The string may end before its allocation does.
                Err(_) if step > 1 => step /= 4,
                Err(_) if start == limit => return (string(&bytes, false, options), start as u64),
                Err(error) if start == 0 => return (format!("<error: {error}>"), 0),
                Err(error) => {
                    return (format!("{}<error: {error}>", string(&bytes, false, options)), start as u64);
                }
            }
            match bytes[start..].iter().position(|&byte| byte == 0).map(|index| start + index) {
                Some(end) if end <= limit => return (string(&bytes[..end], false, options), end as u64 + 1),
                _ if bytes.len() > limit => return (string(&bytes[..limit], true, options), limit as u64),
                _ => {}
            }
        }
    }
}

pub fn show(
    surroundings: &mut dyn Surroundings,
    value: &Value,
    format: Option<Format>,
    style: Style,
    options: Options,
) -> String {
    let format = format.filter(|format| !matches!(format, Format::String | Format::Instruction));
    let prefix = match (&value.reference, value.ty.pointee()) {
        (Some(reference), _) => Some(reference),
        // A string's quotes say enough.
        (_, Some(target))
            if format.is_none() && value.bytes().is_ok() && !is_plain_char(&value.ty, target) =>
        {
            Some(&value.ty)
        }
        _ => None,
    };
    let text = prefix.filter(|_| style == Style::Print).map(|ty| format!("({ty}) ")).unwrap_or_default();
    let mut printer = Printer { surroundings, format, style, options, text, depth: 0, followed: Vec::new() };
    printer.value(value);
    printer.text
}

fn is_plain_char(pointer: &Type, target: &Type) -> bool {
    fn unqualified(ty: &Type) -> &Kind {
        if let Kind::Qualified { target, .. } = ty.declared() { unqualified(target) } else { ty.declared() }
    }
    matches!(unqualified(pointer), Kind::Pointer { .. })
        && matches!(unqualified(target), Kind::Base { name, .. } if name == "char")
}

struct Printer<'a> {
    surroundings: &'a mut dyn Surroundings,
    format: Option<Format>,
    style: Style,
    options: Options,
    text: String,
    depth: usize,
    /// The addresses and types behind the references that are being followed, which may form a ring.
    followed: Vec<(u64, String)>,
}

impl Printer<'_> {
    fn value(&mut self, value: &Value) {
        let value = value.settled(self.surroundings);
        let (Some(_), Storage::Memory(address)) = (&value.reference, value.storage) else {
            return self.contents(&value);
        };
        if self.style == Style::Argument && value.ty.scalar().is_none() {
            self.text += "...";
            return;
        }
        self.text += &format!("@{address:#x}");
        let key = (address, value.ty.to_string());
        if !self.followed.contains(&key) {
            self.text += ": ";
            self.followed.push(key);
            self.contents(&value);
            self.followed.pop();
        }
    }

    fn contents(&mut self, value: &Value) {
        let is_aggregate =
            value.ty.scalar().is_none() && matches!(value.ty.kind(), Kind::Array { .. } | Kind::Record(_));
        let text = match (&value.contents, value.ty.kind()) {
            (Contents::Failed(Error::Unavailable), _) => "<optimized out>".to_owned(),
            _ if is_aggregate && self.style == Style::Argument => "...".to_owned(),
            (Contents::Failed(error), _) => format!("<error: {error}>"),
            _ if is_aggregate && (self.depth >= MAX_DEPTH || self.text.len() > MAX_TEXT_BYTES) => {
                "{...}".to_owned()
            }
            (_, Kind::Array { element, .. }) if value.size() > 0 => return self.array(value, element),
            (_, Kind::Array { element, .. }) => match value.storage {
                Storage::Memory(address) => self.pointer(&element.pointer(), address),
                _ => "{}".to_owned(),
            },
            (_, Kind::Record(record)) if is_aggregate => return self.record(value, record),
            (_, Kind::Untyped { size, .. }) => return self.untyped(value, *size),
            (_, Kind::Void) => "void".to_owned(),
            (_, Kind::Function { .. }) => match value.storage {
                Storage::Memory(address) => format!("{{{}}} {}", value.ty, self.surroundings.label(address)),
                _ => format!("{{{}}}", value.ty),
            },
            _ => match (value.ty.scalar(), value.bytes()) {
                (Some(scalar), Ok(bytes)) => {
                    let bits = from_bytes(bytes);
                    let bits = value.field.map_or(bits, |_| scalar.decode_field(bits, value.field));
                    self.scalar(&value.ty, scalar, bits)
                }
                (Some(_), Err(_)) => "<optimized out>".to_owned(),
                (None, _) => format!("<error: values of type `{}' cannot be shown>", value.ty),
            },
        };
        self.text += &text;
    }

    fn scalar(&mut self, ty: &Type, scalar: Scalar, bits: u128) -> String {
        match (self.format, ty.kind()) {
            (Some(Format::Address), _) => {
                self.surroundings.label(scalar.convert(scalar.decode(bits), Scalar::ADDRESS) as u64)
            }
            (Some(format), _) => formatted(scalar, bits, format),
            (None, Kind::Pointer { .. }) => self.pointer(ty, bits as u64),
            (None, Kind::Enum(enumeration)) => enumerated(enumeration, bits),
            _ if ty.is_character() => format!("{} {}", natural(scalar, bits), character(bits as u8)),
            _ => natural(scalar, bits),
        }
    }

    fn pointer(&mut self, ty: &Type, address: u64) -> String {
        let generic = self.surroundings.generic(ty, address);
        // A generic pointer is shown as `&` gives the same address, whichever aperture the code has used.
        let is_offset = matches!(ty.kind(), Kind::Pointer { space: Some(_), .. });
        let mut text = format!("{:#x}", if is_offset { address } else { generic });
        text.extend(self.surroundings.symbol_at(generic).map(|symbol| format!(" <{symbol}>")));
        if generic != 0 && ty.pointee().is_some_and(Type::is_character) {
            text += &format!(" {}", self.surroundings.string_at(generic, self.options).0);
        }
        text
    }

    /// Only its bits are known, so they are shown as such.
    fn untyped(&mut self, value: &Value, size: u64) {
        let unit = if size == 8 { 8 } else { 1 << size.trailing_zeros().min(2) };
        let word = Type::of(Scalar::Unsigned(unit));
        let ty = if size == u64::from(unit) { word } else { word.array(size / u64::from(unit)) };
        let format = self.format;
        self.format = format.or(Some(Format::Hex));
        self.value(&value.part(0, ty, None));
        self.format = format;
    }

    fn array(&mut self, value: &Value, element: &Type) {
        let size = element.size();
        let count = value.size() / size;
        let known = count.min((MAX_VALUE_BYTES / size).max(1));
        let value = value.part(0, element.array(known), None).fetched(self.surroundings);
        if let Contents::Failed(error) = &value.contents {
            self.text += &format!("<error: {error}>");
            return;
        }
        if let (true, None, Ok(bytes)) = (element.is_character(), self.format, value.bytes()) {
            self.text += &string(bytes.strip_suffix(&[0]).unwrap_or(bytes), known < count, self.options);
            return;
        }
        let bytes =
            |index: u64| value.bytes().ok()?.get((index * size) as usize..((index + 1) * size) as usize);
        let (mut index, mut shown) = (0, 0usize);
        self.enter();
        while index < known && shown < self.options.elements && self.text.len() <= MAX_TEXT_BYTES {
            self.text += if index == 0 { "" } else { ", " };
            self.value(&value.part(index * size, element.clone(), None));
            let may_fold = self.options.repeats != usize::MAX && bytes(index).is_some();
            let run = (index..known).take_while(|&other| may_fold && bytes(other) == bytes(index)).count();
            if run > self.options.repeats {
                self.text += &format!(" <repeats {run} times>");
                (index, shown) = (index + run as u64, shown + self.options.repeats);
            } else {
                (index, shown) = (index + 1, shown + 1);
            }
        }
        self.text += if index < count { "..." } else { "" };
        self.leave();
    }

    fn record(&mut self, value: &Value, record: &Record) {
        if record.size.is_none() {
            self.text += "<incomplete type>";
            return;
        }
        self.enter();
        let mut previous: Option<&Member> = None;
        for member in record.members.iter() {
            let follows_base = previous.is_some_and(|previous| previous.is_base);
            if previous.is_some() {
                self.text += if self.options.is_pretty && !follows_base { "," } else { ", " };
            }
            if self.options.is_pretty && follows_base && !member.is_base {
                self.new_line(self.depth);
                self.text += &format!("members of {}:", record.name.as_deref().unwrap_or(""));
            }
            self.new_line(self.depth);
            self.text += &match member.position {
                _ if member.is_base => format!("<{}> = ", member.ty),
                Position::Static(_) => format!("static {} = ", member.name),
                _ if member.name.is_empty() => String::new(),
                _ => format!("{} = ", member.name),
            };
            let part = value.member(member, self.surroundings);
            self.value(&part);
            previous = Some(member);
        }
        match previous {
            Some(last) if !last.is_base => self.new_line(self.depth - 1),
            Some(_) => self.text += ", <No data fields>",
            None => self.text += "<No data fields>",
        }
        self.leave();
    }

    fn enter(&mut self) {
        self.text += "{";
        self.depth += 1;
    }

    fn leave(&mut self) {
        self.text += "}";
        self.depth -= 1;
    }

    fn new_line(&mut self, indent: usize) {
        if self.options.is_pretty {
            self.text += &format!("\n{}", "  ".repeat(indent));
        }
    }
}
