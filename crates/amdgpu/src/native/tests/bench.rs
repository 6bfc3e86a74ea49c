use super::*;
fn cpu() -> f64 {
    std::fs::read_dir("/proc/self/task")
        .unwrap()
        .map(|t| {
            std::fs::read_to_string(t.unwrap().path().join("schedstat"))
                .unwrap()
                .split(' ')
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap()
        })
        .sum::<f64>()
        / 1e6
}
#[test]
#[ignore]
fn bench() {
    let only = std::env::var("K").unwrap_or_default();
    for t in std::env::var("T").unwrap_or("gfx90a gfx942 gfx1100".into()).split(' ') {
        let object = Arc::new(
            CodeObject::parse(&std::fs::read(format!("/tmp/wg/scratch/amdjit/{t}.co")).unwrap()).unwrap(),
        );
        let e = Engine::new(&object, if std::env::var("N").is_ok() { Tier::None } else { Tier::Hot });
        print!("{t}:");
        for (k, n, threads, size) in [
            ("saxpy", 1u32 << 24, 1u32 << 24, 1usize << 24),
            ("stencil", 4096, 1 << 24, 1 << 24),
            ("matmul", 512, 1 << 18, 1 << 18),
            ("reduce", 1 << 23, 1 << 23, 1 << 23),
            ("mandelbrot", 1536, 1536 * 1536, 1536 * 1536),
            ("nbody", 8192, 8192, 16384),
            ("orbit", 1 << 18, 1 << 18, 1 << 19),
        ] {
            if !k.contains(&only) {
                continue;
            }
            let name = &object.kernels().iter().find(|it| it.name.contains(k)).unwrap().name;
            let [a, b] = [0, 1].map(|_| {
                e.machine
                    .memory()
                    .allocate(Kind::Device, 4 * size as u64, 0, Origin::Variable("m".into()))
                    .unwrap()
            });
            let mut v = Vec::from_iter((0..size).map(|i| (i * 7919 % 1009) as f32 / 1009.0));
            a.write(0, bytemuck::cast_slice(&v));
            let args = [&a.base.0.to_le_bytes()[..], &b.base.0.to_le_bytes(), &n.to_le_bytes()].concat();
            let l = Arc::new(Launch::plain(
                e.program.kernel(name).unwrap(),
                Dim3::new(threads / 256, 1, 1),
                Dim3::new(256, 1, 1),
                args,
            ));
            let (d, mut best) = (Domain::new(0), 1e9f64);
            for _ in 0..std::env::var("R").map_or(3, |r| r.parse().unwrap()) {
                let s = cpu();
                e.machine.submit(&d, Work::Launch(l.clone()), []).wait();
                std::thread::sleep(std::time::Duration::from_millis(10));
                best = best.min(cpu() - s);
            }
            assert!(d.fault().is_none());
            b.read(0, bytemuck::cast_slice_mut(&mut v));
            print!(" {k} {best:.0} ({:.6e})", v.iter().map(|&x| x as f64).sum::<f64>());
        }
        println!();
    }
}
