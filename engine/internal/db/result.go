package db

// Result pairs each column of a query with the variable that receives it, so that the order of the
// columns is written down only once.
type Result []Output

// Output is one column of a Result.
type Output struct {
	// SQL is the expression that the query selects.
	SQL string
	// Read stores the i-th cell of a row.
	Read func(row Row, i int)
}

// TextOf reads an expression as text; NULL is empty.
func TextOf[T ~string](sql string, into *T) Output {
	return Output{sql, func(row Row, i int) { *into = T(row.Text(i)) }}
}

// IntOf reads an expression as a whole number; NULL is zero.
func IntOf(sql string, into *int64) Output {
	return Output{sql, func(row Row, i int) { *into = row.Int(i) }}
}

// FloatOf reads an expression as a number; NULL is zero.
func FloatOf(sql string, into *float64) Output {
	return Output{sql, func(row Row, i int) { *into = row.Float(i) }}
}

// BoolOf reads an expression as true or false; NULL is false.
func BoolOf(sql string, into *bool) Output {
	return Output{sql, func(row Row, i int) { *into = row.Bool(i) }}
}

// Columns lists the expressions, for a SELECT.
func (r Result) Columns() []string {
	columns := make([]string, len(r))
	for i, output := range r {
		columns[i] = output.SQL
	}
	return columns
}

// Read stores the first cells of a row in the variables. A nil row leaves them alone.
func (r Result) Read(row Row) {
	if row == nil {
		return
	}
	for i, output := range r {
		output.Read(row, i)
	}
}
