use crate::effects::walk::Walk;
impl Walk<'_> {
    pub fn search_tool(&mut self, word: &str, _: &str, _: Option<&str>) {
        self.read_word(word);
    }
}
