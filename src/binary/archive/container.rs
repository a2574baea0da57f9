//! The `ar` format. Members keep their names, order and symbols, so a copy needs only new sizes and offsets.

use std::mem::offset_of;
use std::ops::Range;

use foldhash::HashMap;
use object::archive::{Header, MAGIC};
use object::read::archive::{ArchiveFile, ArchiveKind};

use super::Failure;

const HEADER: usize = size_of::<Header>();
const SIZE_FIELD: Range<usize> = offset_of!(Header, size)..offset_of!(Header, terminator);
const TOO_LARGE: &str = "the copy would be too large for this kind of archive";

#[derive(Debug)]
pub(super) struct Container<'a> {
    pub members: Vec<Member<'a>>,
    index: Option<SymbolIndex>,
}

#[derive(Debug)]
pub(super) struct Member<'a> {
    pub name: &'a [u8],
    header: usize,
    pub data: Range<usize>,
}

/// Where the symbol index keeps the offsets of members.
#[derive(Debug)]
struct SymbolIndex {
    first: usize,
    stride: usize,
    width: usize,
    big_endian: bool,
    /// The member that each symbol is in.
    members: Vec<usize>,
}

impl<'a> Container<'a> {
    pub fn parse(data: &'a [u8]) -> Result<Self, Failure> {
        let file = ArchiveFile::parse(data)?;
        let mut members = Vec::new();
        for member in file.members() {
            let member = member?;
            let (start, size) = (member.file_range().0 as usize, member.data(data)?.len());
            let header = member.header().ok_or("unknown kind of member")?;
            let header = std::ptr::from_ref(header).addr() - data.as_ptr().addr();
            members.push(Member { name: member.name(), header, data: start..start + size });
        }
        let index = SymbolIndex::parse(&file, data, &members)?;
        Ok(Self { members, index })
    }

    /// A copy of `data` with each member replaced by one that is longer by an even number of bytes.
    pub fn rebuild(
        &self,
        data: &[u8],
        replace: impl Fn(usize, Range<usize>) -> Result<Vec<u8>, Failure>,
    ) -> Result<Vec<u8>, Failure> {
        let (mut copy, mut headers, mut copied) = (Vec::with_capacity(data.len()), Vec::new(), 0);
        for (index, member) in self.members.iter().enumerate() {
            let header = copy.len() + member.header - copied;
            copy.extend_from_slice(&data[copied..member.data.start]);
            copy.extend(replace(index, member.data.clone())?);
            let size = format!("{:<1$}", copy.len() - header - HEADER, SIZE_FIELD.len());
            if size.len() > SIZE_FIELD.len() {
                return Err(TOO_LARGE.into());
            }
            copy[header..][SIZE_FIELD].copy_from_slice(size.as_bytes());
            headers.push(header as u64);
            copied = member.data.end;
        }
        copy.extend_from_slice(&data[copied..]);
        self.index.iter().try_for_each(|index| index.update(&mut copy, &headers))?;
        Ok(copy)
    }
}

impl SymbolIndex {
    fn parse(file: &ArchiveFile, data: &[u8], members: &[Member]) -> Result<Option<Self>, Failure> {
        let Some(symbols) = file.symbols()? else { return Ok(None) };
        let (width, gnu) = match file.kind() {
            ArchiveKind::Gnu => (4, true),
            ArchiveKind::Gnu64 => (8, true),
            ArchiveKind::Bsd => (4, false),
            ArchiveKind::Bsd64 => (8, false),
            _ => return Err("only GNU and BSD symbol indexes are supported".into()),
        };
        let by_offset: HashMap<_, _> = members.iter().zip(0..).map(|(member, at)| (member.header as u64, at)).collect();
        let mut members = Vec::new();
        for symbol in symbols {
            members.push(*by_offset.get(&symbol?.offset().0).ok_or("the symbol index is out of date; run ranlib")?);
        }
        // The index is the first member. BSD's long names come between a header and its data.
        let name = data.get(MAGIC.len()..MAGIC.len() + offset_of!(Header, date)).unwrap_or_default();
        let length = |digits| str::from_utf8(digits).ok()?.split(' ').next()?.parse::<usize>().ok();
        let start = MAGIC.len() + HEADER + name.strip_prefix(b"#1/").and_then(length).unwrap_or(0);
        // After a count, GNU lists offsets, and BSD lists pairs of a name and an offset.
        let stride = if gnu { width } else { 2 * width };
        Ok(Some(Self { first: start + stride, stride, width, big_endian: gnu, members }))
    }

    fn update(&self, archive: &mut [u8], headers: &[u64]) -> Result<(), Failure> {
        for (place, &member) in self.members.iter().enumerate() {
            let bytes = headers[member].to_le_bytes();
            let (offset, overflow) = bytes.split_at(self.width);
            if overflow.iter().any(|&byte| byte != 0) {
                return Err(TOO_LARGE.into());
            }
            let at = self.first + place * self.stride;
            let field = archive.get_mut(at..at + self.width).ok_or("damaged symbol index")?;
            field.copy_from_slice(offset);
            if self.big_endian {
                field.reverse();
            }
        }
        Ok(())
    }
}
