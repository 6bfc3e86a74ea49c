//! The functions that a module leaves to the driver or to libdevice, as AMD's device libraries have them.

use ptx::syntax::Signature;

use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{F32, F64, S32, Space, Type, U32, U64, Value, list};
use crate::passing;

/// The functions that libdevice and ocml both have, under their result and parameters: `f` for a float and `i` for an int.
const MATHEMATICS: [(&str, &str); 7] = [
    (
        "ff",
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 \
         fabs floor j0 j1 lgamma log log10 log1p log2 logb nearbyint rcbrt rint round rsqrt sin sinh sinpi sqrt tan \
         tanh tgamma trunc y0 y1",
    ),
    ("fff", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder rhypot"),
    ("ffff", "fma"),
    ("ffi", "ldexp scalbn"),
    ("if", "ilogb"),
    // These have other names in ocml.
    (
        "ff",
        "normcdf=ncdf normcdfinv=ncdfinv fast_cos=cos fast_exp=exp fast_log=log fast_log2=log2 fast_sin=sin",
    ),
    ("fff", "fast_pow=pow"),
];

/// Gives the pieces of the result.
pub fn call<'c>(
    i: &mut Instruction<'_, 'c>,
    name: &str,
    arguments: &[Value<'c>],
    signature: &Signature,
) -> Outcome<Vec<Value<'c>>> {
    let (code, unit) = (i.code, i.function.unit);
    let generic = |address: &Value<'c>| address.pointer(Space::Generic);
    // The allocator stays a function of its own, which is how a debugger or the virtual GPU knows it.
    let allocator = |ty: Type, function: &str, argument: &Value<'c>| {
        unit.declare(function, format!("declare {ty} @{function}(i64)\n"));
        format!("call {ty} @{function}({}) noinline", argument.to(U64))
    };
    i.step.varies = true;
    let result = match (name, arguments) {
        ("vprintf", [format, values]) => code.call(S32, "ptx.vprintf", &[generic(format), generic(values)]),
        ("malloc", [size]) => code.assign(U64, allocator(U64, "__ockl_dm_alloc", size)),
        ("free", [address]) => {
            code.statement(allocator(Type::Void, "__ockl_dm_dealloc", address));
            code.integer(U32, 0)
        }
        ("__assertfail", [expression, file, line, function, _]) => {
            code.call_void(
                "ptx.assertfail",
                &[generic(expression), generic(file), line.to(U32), generic(function)],
            );
            code.integer(U32, 0)
        }
        _ => mathematics(i, name, arguments)?,
    };
    Ok(signature.returns.iter().flat_map(|formal| passing::split(result, formal)).collect())
}

fn mathematics<'c>(i: &Instruction<'_, 'c>, name: &str, arguments: &[Value<'c>]) -> Outcome<Value<'c>> {
    let undefined = || Reject::unsupported(format!("a call to `{name}`, which the module does not define"));
    let (shape, function, float) = find(name).ok_or_else(undefined)?;
    let types = Vec::from_iter(shape.chars().map(|letter| if letter == 'f' { float } else { S32 }));
    if !arguments.iter().map(|argument| argument.ty.bits()).eq(types[1..].iter().map(|ty| ty.bits())) {
        return Err(Reject::invalid(format!("`{name}` has other parameters")));
    }
    let typed = |(argument, &ty): (&Value<'c>, &Type)| if ty == float { argument.float() } else { *argument };
    let (function, unit) = (format!("__ocml_{function}_{}", float.suffix()), i.function.unit);
    unit.declare(&function, format!("declare {} @{function}({})\n", types[0], list(&types[1..])));
    unit.is_approximate.set(true);
    let result =
        i.code.call(types[0], &function, &Vec::from_iter(arguments.iter().zip(&types[1..]).map(typed)));
    Ok(if result.ty == float { result.bits() } else { result })
}

/// The shape, ocml's name and the float type of a function that is named as in libdevice or in ocml.
fn find(name: &str) -> Option<(&'static str, &'static str, Type)> {
    let functions =
        MATHEMATICS.iter().flat_map(|&(shape, names)| names.split(' ').map(move |names| (shape, names)));
    functions.flat_map(|(shape, names)| [(shape, names, F32, "f"), (shape, names, F64, "")]).find_map(
        |(shape, names, float, ending)| {
            let (nvidias, amds) = names.split_once('=').unwrap_or((names, names));
            let spellings = [format!("__nv_{nvidias}{ending}"), format!("__ocml_{amds}_{}", float.suffix())];
            spellings.iter().any(|spelling| spelling == name).then_some((shape, amds, float))
        },
    )
}
