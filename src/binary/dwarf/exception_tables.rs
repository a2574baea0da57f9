//! Finds the landing pads, where an exception or a panic enters a function to clean up or to be caught.
//!
//! Each entry of `.eh_frame` may point to a language-specific data area (LSDA), whose call-site table names the
//! pads. C++, Rust and C's `cleanup` attribute all use gcc's layout for it.

use addr2line::gimli::{
    self, BaseAddresses, CieOrFde, DwEhPe, EhFrame, EndianSlice, LittleEndian, Pointer, Reader, UnwindSection,
};

use crate::binary::Binary;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// An address at which the unwinder resumes a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LandingPad {
    /// Its link-time address.
    pub address: u64,
    /// Whether it may catch. Any other pad only runs destructors.
    pub catches: bool,
}

/// The landing pads of a binary.
#[derive(Debug, Default)]
pub struct ExceptionTables {
    /// By rising address.
    pub pads: Vec<LandingPad>,
    /// The addresses of the functions whose tables cannot be read, so that any of their code may be a pad.
    pub unreadable: Vec<u64>,
}

impl ExceptionTables {
    /// Reads the table of every function that has one.
    pub fn of(binary: &Binary) -> Self {
        let mut tables = Self::default();
        let Some(section) = binary.sections().iter().find(|section| section.name == ".eh_frame") else { return tables };
        let frames = EhFrame::new(binary.bytes_from(section.address).unwrap_or_default(), LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(section.address);
        let mut entries = frames.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(entry) = entry else { continue };
            let Ok(entry) = entry.parse(EhFrame::cie_from_offset) else { continue };
            let pads = match entry.lsda() {
                None | Some(Pointer::Direct(0)) => continue,
                Some(Pointer::Direct(table)) => read_pads(binary, table, entry.initial_address()),
                Some(Pointer::Indirect(_)) => None,
            };
            match pads {
                Some(pads) => tables.pads.extend(pads),
                None => tables.unreadable.push(entry.initial_address()),
            }
        }
        tables.pads.sort_unstable();
        tables.pads.dedup();
        tables
    }
}

/// The pads in the LSDA at the address `table`, which belongs to the code that starts at `function`.
fn read_pads(binary: &Binary, table: u64, function: u64) -> Option<Vec<LandingPad>> {
    let mut bytes = Bytes::new(binary.bytes_from(table)?, LittleEndian);
    // The pads of a function that was split may be counted from the start of another part.
    let base = match read_encoding(&mut bytes)? {
        gimli::DW_EH_PE_omit => function,
        encoding if encoding.application() == gimli::DW_EH_PE_pcrel => {
            read_value(&mut bytes, encoding)?.wrapping_add(table).wrapping_add(1)
        }
        encoding => read_value(&mut bytes, encoding)?,
    };
    if read_encoding(&mut bytes)? != gimli::DW_EH_PE_omit {
        let _type_table_offset = bytes.read_uleb128().ok()?;
    }
    let encoding = read_encoding(&mut bytes)?;
    let length = usize::try_from(bytes.read_uleb128().ok()?).ok()?;
    let mut call_sites = bytes.split(length).ok()?;

    let mut pads = Vec::new();
    while !call_sites.is_empty() {
        let _start = read_value(&mut call_sites, encoding)?;
        let _length = read_value(&mut call_sites, encoding)?;
        let offset = read_value(&mut call_sites, encoding)?;
        let action = call_sites.read_uleb128().ok()?;
        if offset != 0 {
            pads.push(LandingPad { address: base.wrapping_add(offset), catches: action != 0 });
        }
    }
    Some(pads)
}

fn read_encoding(bytes: &mut Bytes) -> Option<DwEhPe> {
    bytes.read_u8().ok().map(DwEhPe)
}

/// gimli reads such values in `.eh_frame`, but does not offer that for other sections.
fn read_value(bytes: &mut Bytes, encoding: DwEhPe) -> Option<u64> {
    let value = match encoding.format() {
        gimli::DW_EH_PE_uleb128 => bytes.read_uleb128(),
        gimli::DW_EH_PE_udata2 => bytes.read_u16().map(u64::from),
        gimli::DW_EH_PE_udata4 => bytes.read_u32().map(u64::from),
        gimli::DW_EH_PE_sdata4 => bytes.read_i32().map(|value| i64::from(value).cast_unsigned()),
        gimli::DW_EH_PE_absptr | gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => bytes.read_u64(),
        _ => return None,
    };
    value.ok()
}
