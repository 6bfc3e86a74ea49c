//! Offload bundles and code objects, with their metadata, relocations and line tables.

#![no_main]

use amdgpu::{Bundle, bundle};

warpglass_fuzz::target!(|input| {
    bundle::split_section(input);
    if let Ok(object) = Bundle::parse(input).and_then(|bundle| bundle.code_object(None)) {
        warpglass_fuzz::amd::prepare(object);
    }
});
