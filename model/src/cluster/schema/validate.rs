//! Holds a value against its schema. Each problem comes after the path of its field.

use serde_json::Value;

use super::{Schema, Shape};

type Check = fn(&Schema, &Value) -> Result<(), String>;

impl Schema {
    /// A null is of every type.
    pub(in crate::cluster) fn check_types(&self, value: &Value) -> Result<(), String> {
        self.check_all(
            value,
            |schema, value| if value.is_null() { Ok(()) } else { schema.check_type(value) },
        )
    }

    /// Types, choices, bounds and required fields.
    pub(in crate::cluster) fn validate(&self, value: &Value) -> Result<(), String> {
        self.check_all(value, |schema, value| match value {
            Value::Null if schema.nullable => Ok(()),
            _ => schema.check_type(value).and_then(|()| schema.check_value(value)),
        })
    }

    /// Where a built-in kind takes a number or a string, the string is a percentage or a port's name.
    pub(in crate::cluster) fn check_quoted_numbers(&self, value: &Value) -> Result<(), String> {
        self.check_all(value, |schema, value| {
            let is_either = schema.go_type.as_deref() == Some("util.intstr.IntOrString");
            match is_either && value.as_str().is_some_and(|text| text.parse::<u32>().is_ok()) {
                true => Err(format!(": Invalid value: {value}: a number must not be a string")),
                false => Ok(()),
            }
        })
    }

    fn check_all(&self, value: &Value, check: Check) -> Result<(), String> {
        check(self, value)?;
        match value {
            Value::Object(members) => members.iter().try_for_each(|(name, value)| {
                self.any_member(name).check_all(value, check).map_err(|why| format!(".{name}{why}"))
            }),
            Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                self.items().check_all(item, check).map_err(|why| format!("[{index}]{why}"))
            }),
            _ => Ok(()),
        }
    }

    fn check_type(&self, value: &Value) -> Result<(), String> {
        let (name, fits) = match &*self.shape {
            Shape::Untyped => return Ok(()),
            Shape::Object { .. } => ("object", value.is_object()),
            Shape::List(..) => ("array", value.is_array()),
            Shape::Scalar(name) => match name.as_str() {
                "string" => ("string", value.is_string()),
                "boolean" => ("boolean", value.is_boolean()),
                "integer" => ("integer", value.as_f64().is_some_and(|it| it.fract() == 0.0)),
                "number" => ("number", value.is_number()),
                _ => ("number or string", value.is_string() || value.is_number()),
            },
        };
        if fits { Ok(()) } else { Err(format!(": Invalid value: must be of type {name}")) }
    }

    fn check_value(&self, value: &Value) -> Result<(), String> {
        let (number, [least, greatest]) = (value.as_f64(), self.bounds);
        if let Shape::Object { required, .. } = &*self.shape
            && let Some(name) = required.iter().find(|name| value.get(name).is_none())
        {
            Err(format!(".{name}: Required value"))
        } else if number.is_some()
            && (number < least || greatest.is_some_and(|it| number > Some(it)))
        {
            Err(format!(": Invalid value: {value}: out of bounds"))
        } else if !self.choices.is_empty() && !self.choices.contains(value) {
            Err(format!(": Unsupported value: {value}"))
        } else {
            Ok(())
        }
    }
}
