//! One statement and its values, for either database. A value never becomes part of the text.

pub enum Value {
    Text(Option<String>),
    Integer(Option<i64>),
}

impl From<Option<&str>> for Value {
    fn from(text: Option<&str>) -> Self {
        // PostgreSQL's text cannot hold a NUL. A Report keeps its own, since JSON escapes them.
        Self::Text(text.map(|text| text.replace('\0', "\u{fffd}")))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Some(text).into()
    }
}

impl From<Option<i64>> for Value {
    fn from(number: Option<i64>) -> Self {
        Self::Integer(number)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Some(number).into()
    }
}

pub struct Query {
    /// With a `?` for each value.
    pub text: String,
    pub values: Vec<Value>,
}

impl Query {
    pub fn new(text: &'static str) -> Self {
        Self { text: text.to_owned(), values: Vec::new() }
    }

    pub fn then(mut self, text: &'static str) -> Self {
        self.text.push(' ');
        self.text.push_str(text);
        self
    }

    /// Gives the next `?` its value.
    pub fn with(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Adds `(?, ?, …)`. There has to be at least one value.
    pub fn list<T: Into<Value>>(mut self, values: impl IntoIterator<Item = T>) -> Self {
        let mut separator = " (";
        for value in values {
            self.text.push_str(separator);
            self.text.push('?');
            self.values.push(value.into());
            separator = ", ";
        }
        self.text.push(')');
        self
    }

    /// Adds the rows of an `INSERT`. A statement costs far more than a row, so rows share one.
    pub fn rows<const N: usize>(mut self, rows: Vec<[Value; N]>) -> Self {
        for (index, row) in rows.into_iter().enumerate() {
            self.text.push_str(if index == 0 { " VALUES" } else { "," });
            self = self.list(row);
        }
        self
    }

    /// With `$1`, `$2` and so on, as PostgreSQL has them.
    pub fn numbered_text(&self) -> String {
        let mut text = String::new();
        for (index, part) in self.text.split('?').enumerate() {
            if index > 0 {
                text.push_str(&format!("${index}"));
            }
            text.push_str(part);
        }
        text
    }
}
