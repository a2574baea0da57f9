//! The flags that correct the judgement of whose code is whose.

use clap::Args;

use crate::profile::{OriginRules, Pattern};

#[derive(Args, Clone)]
pub struct OriginFlags {
    /// Count the matching functions, source files or objects as your own code; repeatable
    #[arg(long, value_name = "PATTERN")]
    own: Vec<Pattern>,
    /// Count the matching functions, source files or objects as a library's; repeatable
    #[arg(long, value_name = "PATTERN")]
    not_own: Vec<Pattern>,
}

impl OriginFlags {
    pub fn rules(&self) -> OriginRules {
        OriginRules { own: self.own.clone(), not_own: self.not_own.clone() }
    }
}
