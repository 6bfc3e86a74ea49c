//! Which instructions stand for their lines. Those that only steer EXEC have lines too, which not all of their lanes run.

use std::collections::BTreeSet;
use std::ops::Range;

use machine::SourceFrame;
use machine::control::code::Instruction;

use crate::function::Function;
use crate::isa::opcode::Control;
use crate::isa::{self, EXEC, Operand};

/// Marks the instructions up to each one that lets lanes back into EXEC as no statement of their line, since some
/// threads that will run that line are not there yet.
pub fn hide_joins(function: &Function, instructions: &mut [Instruction]) {
    for (at, instruction) in function.listed().iter().enumerate() {
        let is_join = matches!(instruction.destination, Operand::Scalar { index: EXEC, .. })
            && instruction.opcode.name.starts_with("s_or_");
        let frames = instructions[at].frames.clone();
        for earlier in
            instructions[..=at].iter_mut().rev().take_while(|earlier| is_join && earlier.frames == frames)
        {
            earlier.is_statement = false;
            if !earlier.labels.is_empty() {
                break;
            }
        }
    }
}

/// To run both sides of a branch in turn, a compiler adds blocks between them and gives those the branch's line. In
/// unoptimised code they are the pieces of a line that touch no variable, where other pieces of it do.
pub fn hide_added_blocks(function: &Function, instructions: &mut [Instruction]) {
    let pieces = pieces(instructions);
    let works = |piece: &Range<usize>| function.listed()[piece.clone()].iter().any(is_work);
    let line = |piece: &Range<usize>| line_of(&instructions[piece.start].frames);
    let working: BTreeSet<_> = pieces.iter().filter(|piece| works(piece)).map(line).collect();
    // Such as the jump into a `while` loop, or what prepares an inlined call.
    let begins_its_line = |piece: &Range<usize>| {
        let [next] = instructions[piece.end - 1].successors[..] else { return false };
        let next = &pieces[pieces.partition_point(|other| other.end <= next as usize)];
        let (own, then) = (line(piece), line(next));
        then.ends_with(&own) && (then != own || works(next))
    };
    let is_added =
        |piece: &&Range<usize>| !works(piece) && working.contains(&line(piece)) && !begins_its_line(piece);
    let added: Vec<_> = pieces.iter().filter(is_added).cloned().collect();
    added.into_iter().flatten().for_each(|at| instructions[at].is_statement = false);
}

fn line_of(frames: &[SourceFrame]) -> Vec<(&str, u32)> {
    frames.iter().map(|frame| (frame.file.as_str(), frame.line)).collect()
}

/// The straight runs of instructions that have one line.
fn pieces(instructions: &[Instruction]) -> Vec<Range<usize>> {
    let mut pieces: Vec<Range<usize>> = Vec::new();
    for (at, instruction) in instructions.iter().enumerate() {
        let follows = |earlier: &Instruction| {
            earlier.successors == [at as u32] && line_of(&earlier.frames) == line_of(&instruction.frames)
        };
        match pieces.last_mut() {
            Some(piece) if instruction.labels.is_empty() && follows(&instructions[at - 1]) => piece.end += 1,
            _ => pieces.push(at..at + 1),
        }
    }
    pieces
}

/// Unoptimised code reaches its variables by flat addresses. Its scratch and buffer instructions are spills.
fn is_work(instruction: &isa::Instruction) -> bool {
    let opcode = instruction.opcode;
    ["flat_", "global_", "ds_"].iter().any(|family| opcode.name.starts_with(family))
        || matches!(opcode.control(), Some(Control::Call | Control::SwapPc | Control::Barrier))
}
