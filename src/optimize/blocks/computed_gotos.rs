//! Gets a PIE with computed gotos through BOLT.
//!
//! A table of labels, as in an interpreter's dispatch, has a dynamic relocation for each entry. BOLT 19 gives up on
//! one that points into the middle of a function. But it does write the label's new address into the table itself,
//! as it would for a program at a fixed address. So these relocations are hidden from it, and made again afterwards.

use object::elf::{R_X86_64_NONE, R_X86_64_RELATIVE, Rela64};
use object::{I64, LittleEndian as LE, U64, pod};

use crate::binary::Binary;

/// A copy of a binary without the dynamic relocations of its labels.
#[derive(Clone, Debug)]
pub struct HiddenLabels {
    /// The whole file. It is only for BOLT, and would crash.
    pub file: Vec<u8>,
    /// The addresses of the table entries.
    slots: Vec<u64>,
}

impl HiddenLabels {
    /// `None` if no relocation of the binary points into the middle of a function.
    pub fn of(binary: &Binary) -> Option<Self> {
        let mut file = binary.data().to_vec();
        let mut labels = Vec::new();
        for entry in dynamic_relocations(binary, &mut file)? {
            let target = entry.r_addend.get(LE).cast_unsigned();
            if entry.r_type(LE, false) == R_X86_64_RELATIVE && binary.is_inside_function(target) {
                labels.push((entry.r_offset.get(LE), target));
                *entry = relocation(0, R_X86_64_NONE, 0);
            }
        }
        // lld leaves the tables empty. An entry has to be right even if BOLT leaves its function alone.
        for &(slot, target) in &labels {
            let section = binary.section_at(slot)?;
            let offset = usize::try_from(section.offset?.checked_add(slot - section.address)?).ok()?;
            *file.get_mut(offset..)?.first_chunk_mut()? = target.to_le_bytes();
        }
        let slots = Vec::from_iter(labels.into_iter().map(|(slot, _)| slot));
        (!slots.is_empty()).then_some(Self { file, slots })
    }

    /// The file that BOLT made of [`file`](Self::file), with a relocation for each label again.
    ///
    /// `None` if BOLT has not left the addresses of code in the tables, or no room for the relocations.
    pub fn restore(&self, optimised: &Binary) -> Option<Vec<u8>> {
        let mut file = optimised.data().to_vec();
        let entries = dynamic_relocations(optimised, &mut file)?.iter_mut();
        let mut unused = entries.filter(|entry| entry.r_type(LE, false) == R_X86_64_NONE);
        for &slot in &self.slots {
            let label = u64::from_le_bytes(*optimised.bytes(slot, 8)?.first_chunk()?);
            optimised.section_at(label).filter(|section| section.executable)?;
            *unused.next()? = relocation(slot, R_X86_64_RELATIVE, label);
        }
        Some(file)
    }
}

/// The entries of `.rela.dyn` in a copy of the binary's file.
fn dynamic_relocations<'a>(binary: &Binary, file: &'a mut [u8]) -> Option<&'a mut [Rela64<LE>]> {
    let section = binary.sections().iter().find(|section| section.name == ".rela.dyn")?;
    let bytes =
        file.get_mut(usize::try_from(section.offset?).ok()?..)?.get_mut(..usize::try_from(section.size).ok()?)?;
    pod::slice_from_all_bytes_mut(bytes).ok()
}

fn relocation(slot: u64, kind: object::elf::RelocationType, target: u64) -> Rela64<LE> {
    Rela64 {
        r_offset: U64::new(LE, slot),
        r_info: Rela64::r_info(LE, false, 0, kind),
        r_addend: I64::new(LE, target.cast_signed()),
    }
}
