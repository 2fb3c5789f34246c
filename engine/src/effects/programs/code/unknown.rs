//! Calls of functions that are not known, where a guarded name raises a doubt.

use super::Reader;
use super::value::{Arguments, Value};
use crate::effects::programs::regular::loads_environment;
use crate::effects::walk::text::{self, UNKNOWN, is_among};
use crate::repo::Kind;

/// Functions that are given names of files and neither read nor change them.
const HARMLESS: &str = "print puts p pp say warn log info debug warning error write len repr exists \
    existsSync stat statSync lstat lstatSync size mtime access accessSync readlink readlinkSync \
    samefile relpath relative splitext split dumps stringify append push add insert extend \
    setdefault update index indexOf count startswith endswith includes replace replaceAll sub \
    search match findall compile escape test format dict add_argument exit die load_dotenv config \
    quote watch close binmode chomp make_archive disk_usage statvfs opendir printf sprintf \
    scalar defined length keys bool sum any all zip filter type Set Map Counter defaultdict map sort \
    ftype ctime atime birthtime identical realdirpath compare compare_file compare_stream diff \
    Namespace SimpleNamespace OrderedDict RegExp Regexp URL Exception substitute \
    safe_substitute render center ljust rjust padEnd padStart concat find rfind partition \
    removeprefix removesuffix relative_to relative_path_from fnmatch cleanpath set_defaults \
    critical exception fileURLToPath pathToFileURL dump inspect pformat Dumper encode_json \
    lc uc ucfirst substr abs_path rel2abs abs2rel canonpath fileparse splitpath listxattr pathconf \
    addfile watchFile statfs opendirSync hexdigest crc32 b64encode find_dotenv loadEnvFile";
/// Modules in which no function changes a file that it is given.
const HARMLESS_MODULES: &str = "path re json JSON console util assert difflib filecmp mimetypes \
    hashlib fnmatch textwrap collections itertools pprint shlex string time datetime url Digest \
    SHA1 SHA256 SHA512 MD5 Shellwords Spec Regexp Buffer Math Object Array querystring posixpath";

fn is_harmless(module: &str, name: &str) -> bool {
    ["get", "is", "has", "assert"].iter().any(|start| name.starts_with(start))
        || ["?", "Error"].iter().any(|end| name.ends_with(end))
        || is_among(HARMLESS, name)
        || is_among(HARMLESS_MODULES, module)
}

impl Reader<'_, '_> {
    pub fn unknown_call(&mut self, module: &str, name: &str, arguments: &Arguments) -> Value {
        let named = arguments.named.iter().filter(|(keyword, _)| !loads_environment(keyword));
        let values = arguments.positional.iter().chain(named.map(|(_, value)| value));
        for value in values.flat_map(Value::items) {
            match value {
                Value::File(file) => _ = self.write_to(*file, UNKNOWN),
                Value::Function(callback) => {
                    self.when(None, |code| _ = code.invoke(callback, &Arguments::default()));
                }
                Value::Text(word) if !is_harmless(module, name) => {
                    self.doubt(word);
                    if word.contains('/') && self.walk.kind_of(word) == Some(Kind::Dir) {
                        self.doubt(&text::join(word, "*"));
                    }
                }
                _ => {}
            }
        }
        Value::unknown()
    }
}
