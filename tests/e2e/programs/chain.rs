// Spends its time in one chain of calls, part of which is inlined.

mod shop {
    pub struct Till(pub u64);

    impl Till {
        #[inline(never)]
        pub fn add(&mut self, x: u64) {
            unsafe { std::ptr::write_volatile(&mut self.0, self.0 * 3 % 1009 + x) }
        }
    }

    #[inline(always)]
    fn inlined(till: &mut Till, x: u64) {
        till.add(x); // calls add
    }

    #[inline(never)]
    pub fn outer<T: Into<u64>>(till: &mut Till, count: T) {
        for x in 0..count.into() {
            inlined(till, x); // calls inlined
        }
    }
}

fn main() {
    let mut till = shop::Till(0);
    for _ in 0..150 {
        shop::outer(&mut till, 1_000_000u32);
    }
}
