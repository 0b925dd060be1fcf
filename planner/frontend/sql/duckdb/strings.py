"""Text, and patterns over it."""

from planner.frontend.sql.duckdb.identity import identity
from planner.frontend.sql.duckdb.table import function, operator, same, spelled

operator("||", {"any, any": spelled("{0} || {1}")}, "city || note, id || '/' || tz, nums || [1]")
for _name in ("LIKE", "ILIKE"):
    operator(_name, {"text, like": spelled(f"{{0}} {_name} {{1}}")}, f"path NOT {_name} '/api/%'")
    operator(
        f"{_name} ESCAPE",
        {"text, like, char": spelled(f"{_name.lower()}_escape({{*}})")},
        f"path {_name} '%!_%' ESCAPE '!'",
    )
operator(
    "SIMILAR TO", {"text, regex": spelled("regexp_full_match({*})")}, "city SIMILAR TO 'O.l.|i'"
)
operator("~", {"text, regex": spelled("regexp_matches({*})")}, "city ~ 'O.l', city !~ 'O.lo'")
operator("GLOB", {"text, text": spelled("{0} GLOB {1}")}, "path GLOB '/api/v?/*'")
operator("POSITION IN", {"text, text": spelled("strpos({1}, {0})")}, "POSITION('a' IN city)")
operator("SUBSTRING FROM", {"text, index": spelled("substring({*})")}, "SUBSTRING(city FROM 2)")
operator(
    "SUBSTRING FROM FOR",
    {"text, index, index": spelled("substring({*})")},
    "SUBSTRING(city FROM -3 FOR 2)",
)
for _side, _name in {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}.items():
    operator(
        f"TRIM {_side}",
        {"text, text?": spelled(f"{_name}({{*}})")},
        f"TRIM({_side} FROM note), TRIM({_side} '/h' FROM path)",
    )

same("lower, lcase, upper, ucase, reverse, strip_accents, nfc_normalize", "text", "$(city)")
same("strlen, bit_length, length_grapheme, ascii, unicode, ord", "text", "$(city)")
same("length, len", "text; list", "$(city), $(nums)")
same("char_length, character_length", "text", "$(city)")
same("md5, sha1, sha256, url_encode", "text", "$(note)")
same("url_decode", "text", "$(url)")
same("trim, ltrim, rtrim", "text, text?", "$(note), $(path, '/h')")
same("substring, substr", "text, index, index?", "$(city, 2), $(city, -3, 2)")
same("left, right", "text, index", "$(city, 2), $(city, -1)")
same("lpad, rpad", "text, n, text", "$(city, 5, '.ö')")
same("repeat", "text, n", "$(city, 2)")
same("concat", "any...", "$(city, note, tz, 1.50)")
same("concat_ws", "text, scalar...", "$('-', city, note, severity)")
same("replace, translate", "text, text, text", "$(path, 'ap', 'X')")
same("strpos, instr", "text, text", "$(city, 'a')")
same("starts_with, ends_with, prefix, suffix", "text, text", "$(city, 'O'), $(note, '')")
same("contains", "text, text; list, scalar; map, scalar", "$(city, 'l'), $(tags, 'a')")
same("split_part", "text, text, index", "$(path, '/', 2), $(path, '/', -1)")
same("string_split, str_split, split, string_to_array", "text, text", "$(path, '/')")
same("levenshtein, editdist3, jaro_winkler_similarity", "text, text", "$(city, 'Olso')")
same("chr", "int", "$(status)")
same("hex, to_hex, bin", "int; text", "$(status), $(city)")
same("format_bytes, formatReadableSize, formatReadableDecimalSize", "int", "$(bytes)")
same("regexp_matches, regexp_full_match", "text, regex, flags?", "$(path, '/api.*', 'i')")
same("regexp_replace", "text, regex, replacement, flags?", "$(path, '[0-9]+', '<\\0>', 'g')")
same("regexp_extract, regexp_extract_all", "text, regex, n?", "$(path, 'v(\\d)', 1), $(city, '.')")
same("regexp_split_to_array, string_split_regex", "text, regex", "$(path, '[/_]')")
for _name, _case in {"printf": "%s=%.1f", "format": "{}={:.1f}"}.items():
    function(
        _name,
        {"word, scalar...": identity},
        f"$('{_case}', city, latency)",
        repeatable=False,
    )
