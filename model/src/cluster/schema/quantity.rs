//! A quantity as a server spells it, such as `500m` for `0.5`.

const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From a thousandth of a thousandth of a thousandth upwards.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANOS: u128 = 1_000_000_000;

/// `None` for a spelling that is kept as it is: one with a sign or an exponent, or no quantity.
pub(in crate::cluster) fn canonical(text: &str) -> Option<String> {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let power =
        |suffixes: &[&str]| suffixes.iter().position(|it| *it == suffix).map(|it| it as u32);
    let is_binary = suffix.ends_with('i');
    let unit = match is_binary {
        true => 1024_u128.pow(power(&BINARY)?) * NANOS,
        false => 1000_u128.pow(power(&DECIMAL)?),
    };
    let nanos = digits.checked_mul(unit)?.div_ceil(10_u128.checked_pow(fraction.len() as u32)?);
    Some(match nanos {
        0 => "0".into(),
        _ if is_binary && nanos.is_multiple_of(NANOS) => in_largest(nanos / NANOS, 1024, &BINARY),
        _ => in_largest(nanos, 1000, &DECIMAL),
    })
}

fn in_largest(mut count: u128, base: u128, suffixes: &[&str]) -> String {
    let mut power = 0;
    while count.is_multiple_of(base) && power + 1 < suffixes.len() {
        (count, power) = (count / base, power + 1);
    }
    format!("{count}{}", suffixes[power])
}
