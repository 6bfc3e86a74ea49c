//! `txq` and `suq`.

use lanes::WIDTH;

use super::for_each_object;
use crate::image::{Addressing, Descriptor, Encoding, Format, Role};
use crate::lower::{Decoded, Instruction, Pointer, Reject};

type Question = fn(&Descriptor) -> u32;

const OF_IMAGES: &[(&str, Question)] = &[
    ("width", |it| it.image.size[0]),
    ("height", |it| it.image.size[1]),
    ("depth", |it| it.image.size[2]),
    ("channel_data_type", |it| data_type(it.image.format)),
    ("channel_order", |it| channel_order(it.image.format)),
    ("array_size", |it| {
        u32::from(it.image.geometry.is_layered()) * it.image.layers / it.image.geometry.faces()
    }),
];

const OF_TEXTURES: &[(&str, Question)] = &[
    ("num_mipmap_levels", |it| it.image.levels),
    ("num_samples", |_| 0),
    ("normalized_coords", |it| it.sampler.is_normalised.into()),
    ("force_unnormalized_coords", |_| 0),
    ("filter_mode", |it| it.sampler.blends_texels.into()),
    ("addr_mode_0", |it| addressing(it.sampler.along_x)),
    ("addr_mode_1", |it| addressing(it.sampler.along_y)),
    ("addr_mode_2", |it| addressing(it.sampler.along_z)),
];

/// An array's layout is private, which the ISA reports as not linear.
const OF_SURFACES: &[(&str, Question)] = &[("memory_layout", |_| 0)];

pub fn query(i: &mut Instruction) -> Decoded {
    let (role, own) =
        if i.opcode() == "txq" { (Role::Texture, OF_TEXTURES) } else { (Role::Surface, OF_SURFACES) };
    let has_level = role == Role::Texture && i.take("level");
    let question = i.choose(OF_IMAGES).or_else(|| i.choose(own)).ok_or(Reject::Unsupported)?;
    i.take("b32");
    i.expect_operands(2 + usize::from(has_level))?;
    let Pointer::Computed(handle, 0) = i.pointer(1)? else { return Err(Reject::Unsupported) };
    let level = if has_level { i.read::<u32>(2)? } else { i.constant(0u32) };
    let (handle, answer) = (i.widen(handle, false), i.write::<u32>(0)?);
    i.emit_closure(&[answer], &[handle, level], move |exec, op| {
        let (handles, levels) = (*exec.row::<u64>(op.slots[1]), *exec.row::<u32>(op.slots[2]));
        let mut answers = [0; WIDTH];
        for_each_object(exec, op, &handles, role, &mut |_, object, lanes| {
            for lane in lanes {
                let image = object.image.starting_at(levels[lane].min(object.image.levels - 1));
                answers[lane] = question(&Descriptor { image, ..*object });
            }
        });
        exec.write(op.slots[0], &answers);
    });
    Ok(())
}

/// The ISA's order: wrap, mirror, two kinds of clamp, and border.
fn addressing(mode: Addressing) -> u32 {
    match mode {
        Addressing::Wrap => 0,
        Addressing::Mirror => 1,
        Addressing::Clamp => 3,
        Addressing::Border => 4,
    }
}

/// The ISA gives formats OpenCL's numbers, here and below.
fn data_type(format: Format) -> u32 {
    let wider = format.bytes.ilog2();
    match format.encoding {
        Encoding::SignedFraction => 0x10d0 + wider,
        Encoding::UnsignedFraction => 0x10d2 + wider,
        Encoding::Packed1010102 => 0x10e0,
        Encoding::Signed => 0x10d7 + wider,
        Encoding::Unsigned => 0x10da + wider,
        Encoding::Float => 0x10dc + wider,
    }
}

fn channel_order(format: Format) -> u32 {
    match format.channels {
        1 => 0x10b0,
        2 => 0x10b2,
        _ => 0x10b5,
    }
}
