//! A hash by which text is compared without being kept.

/// FNV-1a, which is the same wherever a graph is built.
#[derive(Clone, Copy, Debug)]
pub struct Digest(u64);

impl Default for Digest {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Digest {
    /// Adds one token. Its line ends may be of either sort.
    pub fn add(&mut self, token: &str) {
        // No text has the byte 0xff, so `a`, `bc` differs from `ab`, `c`.
        for byte in token.bytes().filter(|&byte| byte != b'\r').chain([0xff]) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }

    /// The hash of the tokens so far.
    pub fn value(self) -> u64 {
        self.0
    }
}
