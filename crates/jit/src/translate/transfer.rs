//! Loads and stores: as whole vectors where their pattern is known, and otherwise lane by lane.

use iced_x86::Code::{self, *};
use machine::fault::Space;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Row, Translator};
use crate::graph::{Form, Node, Read, Scattered, Step, Write};
use crate::pattern::Pattern;
use crate::session::Leave;
use crate::{Access, Instruction, Operand, Register, Value};

/// The places of a group's lanes, from the address of lane 0.
type Places = [i32; 8];
pub(super) type Elements = SmallVec<[Value; 4]>;

const PLAIN: Form = Form::Plain(None);

/// How a group's bytes lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrangement {
    /// Every lane reads the same.
    Same,
    /// Each lane's one element follows the last.
    Adjacent,
    /// Each lane has 16 bytes of its own.
    Sixteens,
    /// Each lane has two words, and each odd lane's follow those of the lane before.
    Pairs,
    /// Each lane has one word, anywhere.
    Words,
}

impl Arrangement {
    fn of(places: &Places, access: &Access) -> Option<Arrangement> {
        let steps_by = |run: usize, step: u32| {
            places.chunks(run).all(|run| run.windows(2).all(|pair| pair[1] - pair[0] == step as i32))
        };
        Some(match (access.element, access.count) {
            _ if steps_by(8, 0) => Arrangement::Same,
            (element, 1) if steps_by(8, element) => Arrangement::Adjacent,
            (4, 4) | (8, 2) => Arrangement::Sixteens,
            (4, 2) if steps_by(2, 8) => Arrangement::Pairs,
            (4, 1) => Arrangement::Words,
            _ => return None,
        })
    }
}

pub(super) fn arrangements(pattern: &Pattern, access: &Access) -> Option<Vec<(Places, Arrangement)>> {
    let groups = pattern.0.as_chunks::<8>().0.iter().map(|group| group.map(|it| it + access.offset as i32));
    groups.map(|places| Some((places, Arrangement::of(&places, access)?))).collect()
}

/// Reads through one guard, each of which is made once.
pub(super) struct Reader {
    guard: Node,
    made: FxHashMap<Read, Node>,
}

impl Reader {
    pub(super) fn new(guard: Node) -> Reader {
        Reader { guard, made: FxHashMap::default() }
    }
}

impl Translator<'_> {
    pub(super) fn scattered(&mut self, instruction: &Instruction, access: &Access) -> Option<()> {
        let Some(&Operand::Register(address)) = instruction.reads.last() else { return None };
        let registers = instruction.writes.iter().copied().chain(instruction.registers_read());
        let mut elements: SmallVec<[Register; 4]> = registers.collect();
        elements.pop();
        let is_possible = !self.variant.for_tool
            && self.experience.keeps_to_one_object(self.pc)
            && elements.len() == access.count as usize
            && i32::try_from(access.offset).is_ok()
            // It must be possible to start again from the first lane.
            && !instruction.writes.contains(&address);
        is_possible.then_some(())?;
        instruction.registers_read().for_each(|register| self.save(register));
        let (shortcut, exit) = (self.plan.shortcuts[self.pc as usize], self.exit(Leave::Surprised));
        self.graph.push(Step::Scattered(Box::new(Scattered {
            access: *access,
            address,
            elements,
            row: 0,
            shortcut,
            exit,
        })));
        self.bindings.retain(|register, _| !instruction.writes.contains(register));
        Some(())
    }

    pub(super) fn load(&mut self, instruction: &Instruction, access: &Access) -> Option<()> {
        let pattern = self.pattern(access)?;
        let groups = arrangements(&pattern, access)?;
        let addresses = self.read(instruction.reads[0]);
        let mut reader = Reader::new(self.guard(addresses, access, pattern));
        let mut loaded: Vec<Elements> = Vec::new();
        for (element, &register) in instruction.writes.iter().enumerate() {
            self.write(register, |this, group| {
                if element == 0 {
                    let (places, arrangement) = groups[group];
                    loaded.push(this.load_group(&mut reader, access, &places, arrangement));
                }
                Some(loaded[group][element])
            })?;
        }
        Some(())
    }

    pub(super) fn load_group(
        &mut self,
        reader: &mut Reader,
        access: &Access,
        at: &Places,
        how: Arrangement,
    ) -> Elements {
        let &Access { element, signed, count, .. } = access;
        let narrow = |node| Value::narrow(node, false);
        match how {
            Arrangement::Same => (0..count)
                .map(|index| {
                    let code = match element {
                        1 => VEX_Vpbroadcastb_ymm_xmmm8,
                        2 => VEX_Vpbroadcastw_ymm_xmmm16,
                        4 => VEX_Vpbroadcastd_ymm_xmmm32,
                        _ => VEX_Vpbroadcastq_ymm_xmmm64,
                    };
                    let node = self.fetch(reader, Read::Whole(code, at[0] + (index * element) as i32));
                    let value = Value { wide: element == 8, ..Value::narrow(node, true) };
                    self.group().low_bits(value, 8 * element, signed)
                })
                .collect(),
            Arrangement::Adjacent if element == 8 => {
                let parts =
                    [0, 4].map(|lane| self.fetch(reader, Read::Whole(VEX_Vmovdqu_ymm_ymmm256, at[lane])));
                smallvec![Value::wide(parts, false)]
            }
            Arrangement::Adjacent => {
                let code = match (element, signed) {
                    (1, false) => VEX_Vpmovzxbd_ymm_xmmm64,
                    (1, true) => VEX_Vpmovsxbd_ymm_xmmm64,
                    (2, false) => VEX_Vpmovzxwd_ymm_xmmm128,
                    (2, true) => VEX_Vpmovsxwd_ymm_xmmm128,
                    _ => VEX_Vmovdqu_ymm_ymmm256,
                };
                smallvec![narrow(self.fetch(reader, Read::Whole(code, at[0])))]
            }
            Arrangement::Sixteens if element == 8 => {
                let [first, last] = [0, 4].map(|lane| {
                    let lanes =
                        [lane, lane + 1].map(|lane| self.fetch(reader, Read::Halves(at[lane], at[lane + 2])));
                    self.interleave(QUADS, lanes)
                });
                (0..2).map(|index| Value::wide([first[index], last[index]], false)).collect()
            }
            Arrangement::Sixteens => {
                let lanes = [0, 1, 2, 3].map(|lane| self.fetch(reader, Read::Halves(at[lane], at[lane + 4])));
                self.transpose(lanes).map(narrow).into()
            }
            Arrangement::Pairs => {
                let lanes = [0, 2].map(|lane| self.fetch(reader, Read::Halves(at[lane], at[lane + 4])));
                let pick = |words| {
                    self.graph.compute(VEX_Vshufps_ymm_ymm_ymmm256_imm8, Form::Plain(Some(words)), &lanes)
                };
                [0b10_00_10_00, 0b11_01_11_01].map(pick).into_iter().map(narrow).collect()
            }
            Arrangement::Words => {
                let offsets = self.offsets(&at.map(|place| place - at[0]), false).parts[0];
                smallvec![narrow(self.fetch(reader, Read::Gather(offsets, at[0])))]
            }
        }
    }

    fn fetch(&mut self, reader: &mut Reader, read: Read) -> Node {
        *reader.made.entry(read).or_insert_with(|| self.graph.push(Step::Load { guard: reader.guard, read }))
    }

    pub(super) fn store(&mut self, instruction: &Instruction, access: &Access) -> Option<()> {
        let pattern = self.pattern(access)?;
        let groups = self.storable(&pattern, access)?;
        let mut rows: Vec<Row> = instruction.reads.iter().map(|&operand| self.read(operand)).collect();
        let guard = self.guard(rows.pop()?, access, pattern);
        self.store_rows(guard, access, &groups, &rows);
        Some(())
    }

    /// How each group lies, if all can be stored as vectors.
    pub(super) fn storable(&self, pattern: &Pattern, access: &Access) -> Option<Vec<(Places, Arrangement)>> {
        let groups = arrangements(pattern, access)?;
        // Where lanes collide, the highest must win. Only whole vectors are sure to be written in that order.
        let is_apart = (1..lanes::WIDTH).all(|lane| !pattern.0[..lane].contains(&pattern.0[lane]));
        let is_possible = |&(_, arrangement): &(Places, Arrangement)| match arrangement {
            Arrangement::Adjacent if self.variant.is_partial => access.element >= 4,
            Arrangement::Adjacent => true,
            Arrangement::Sixteens | Arrangement::Pairs => is_apart && !self.variant.is_partial,
            Arrangement::Same | Arrangement::Words => false,
        };
        groups.iter().all(is_possible).then_some(groups)
    }

    /// Stores a row for each element.
    pub(super) fn store_rows(
        &mut self,
        guard: Node,
        access: &Access,
        groups: &[(Places, Arrangement)],
        rows: &[Row],
    ) {
        for (group, &(places, arrangement)) in groups.iter().enumerate() {
            let values: Elements = rows.iter().map(|row| self.group().exact(row[group])).collect();
            if self.variant.is_partial {
                self.store_running(guard, access, places[0], group, values[0]);
            } else {
                self.store_group(guard, access, &places, arrangement, &values);
            }
        }
    }

    fn store_group(&mut self, guard: Node, access: &Access, at: &Places, how: Arrangement, values: &[Value]) {
        let part = |element: usize, part: usize| values[element].parts[part];
        let writes: SmallVec<[(Node, Write); 4]> = match (how, access.element) {
            (Arrangement::Adjacent, 1) => {
                let bytes = self.group().low_bits(values[0], 8, false);
                let halves = self.group().low_halves(bytes);
                let packed = self.graph.compute(VEX_Vpackuswb_ymm_ymm_ymmm256, PLAIN, &[halves, halves]);
                smallvec![(packed, Write::Low(8, at[0]))]
            }
            (Arrangement::Adjacent, 2) => {
                smallvec![(self.group().low_halves(values[0]), Write::Low(16, at[0]))]
            }
            (Arrangement::Adjacent, _) => values[0]
                .vectors()
                .iter()
                .zip([at[0], at[4]])
                .map(|(&it, at)| (it, Write::Whole(at)))
                .collect(),
            (Arrangement::Sixteens, 8) => (0..2)
                .flat_map(|half| {
                    let lanes = self.interleave(QUADS, [part(0, half), part(1, half)]);
                    [0, 1].map(|lane| {
                        (lanes[lane], Write::Halves(at[4 * half + lane], at[4 * half + lane + 2]))
                    })
                })
                .collect(),
            (Arrangement::Sixteens, _) => {
                let lanes = self.transpose([0, 1, 2, 3].map(|element| part(element, 0)));
                (0..4).map(|lane| (lanes[lane], Write::Halves(at[lane], at[lane + 4]))).collect()
            }
            _ => {
                let lanes = self.interleave(WORDS, [part(0, 0), part(1, 0)]);
                (0..2).map(|pair| (lanes[pair], Write::Halves(at[2 * pair], at[2 * pair + 4]))).collect()
            }
        };
        for (value, write) in writes {
            self.graph.push(Step::Store { guard, value, write });
        }
    }

    /// Stores the running lanes' part of adjacent elements.
    fn store_running(&mut self, guard: Node, access: &Access, start: i32, group: usize, value: Value) {
        let idle = self.idle(group, value.wide);
        let running = self.group().not(idle);
        for (part, &vector) in value.vectors().iter().enumerate() {
            let at = start + 32 * part as i32;
            // No other worker touches a block's shared memory, and a masked store is slow on AMD processors.
            let (value, write) = if access.class.space == Some(Space::Shared) {
                let old =
                    self.graph.push(Step::Load { guard, read: Read::Whole(VEX_Vmovdqu_ymm_ymmm256, at) });
                let sources = [vector, old, idle.parts[part]];
                (
                    self.graph.compute(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, Form::Blend, &sources),
                    Write::Whole(at),
                )
            } else {
                let code = if value.wide { VEX_Vpmaskmovq_m256_ymm_ymm } else { VEX_Vpmaskmovd_m256_ymm_ymm };
                (vector, Write::Masked(code, running.parts[part], at))
            };
            self.graph.push(Step::Store { guard, value, write });
        }
    }

    /// In each half of two vectors, their low elements side by side, and then their high ones.
    fn interleave(&mut self, codes: [Code; 2], vectors: [Node; 2]) -> [Node; 2] {
        codes.map(|code| self.graph.compute(code, PLAIN, &vectors))
    }

    /// Transposes the 4 x 4 words in each half of four vectors.
    fn transpose(&mut self, [a, b, c, d]: [Node; 4]) -> [Node; 4] {
        let (ab, cd) = (self.interleave(WORDS, [a, b]), self.interleave(WORDS, [c, d]));
        let ([w, x], [y, z]) =
            (self.interleave(QUADS, [ab[0], cd[0]]), self.interleave(QUADS, [ab[1], cd[1]]));
        [w, x, y, z]
    }
}

const WORDS: [Code; 2] = [VEX_Vpunpckldq_ymm_ymm_ymmm256, VEX_Vpunpckhdq_ymm_ymm_ymmm256];
const QUADS: [Code; 2] = [VEX_Vpunpcklqdq_ymm_ymm_ymmm256, VEX_Vpunpckhqdq_ymm_ymm_ymmm256];
