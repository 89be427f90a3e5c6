package sqlgen

// Scale compares the values of a watermark column.
type Scale interface {
	// Compare tests a column against a bound with <, <=, > or >=, in a way that an index can serve.
	// A value that is neither Readable nor Junk may pass.
	Compare(column, operator, bound string) string
	// Sortable is a form of expr that sorts from the oldest to the newest.
	Sortable(expr string) string
	// Readable holds for the values that have a place in that order; empty if all have.
	Readable(column string) string
	// Junk holds for the values that are not Readable and that an index can find. Like NULL, they
	// are no watermark at all. It is empty if the type has none.
	Junk(column string) string
	// BeforeOpenTransactions holds for values that no open transaction can undercut. It is empty if
	// the type cannot tell.
	BeforeOpenTransactions(column string) string
	// Number places expr on a linear axis, for a histogram.
	Number(expr string) string
	// Extremes are the texts of the lowest and the highest value.
	Extremes() (lowest, highest string)
}

// NativeScale is the Scale of a type that the database orders correctly by itself.
type NativeScale struct {
	Lowest, Highest string
	AsNumber        func(expr string) string
}

// WideIDs is the Scale of IDs in another type than an integer's, which it sorts as bigint.
type WideIDs struct{ NativeScale }

// Sortable implements Scale.
func (WideIDs) Sortable(expr string) string { return Cast(expr, "bigint") }

// IDScale is the Scale of integers; double is the dialect's name for a 64-bit float.
func IDScale(double string) NativeScale {
	return NativeScale{
		Lowest: "-9223372036854775808", Highest: "9223372036854775807",
		AsNumber: func(expr string) string { return Cast(expr, double) },
	}
}

// Compare implements Scale.
func (NativeScale) Compare(column, operator, bound string) string {
	return column + " " + operator + " " + bound
}

// Sortable implements Scale.
func (NativeScale) Sortable(expr string) string { return expr }

// Readable implements Scale.
func (NativeScale) Readable(string) string { return "" }

// Junk implements Scale.
func (NativeScale) Junk(string) string { return "" }

// BeforeOpenTransactions implements Scale.
func (NativeScale) BeforeOpenTransactions(string) string { return "" }

// Number implements Scale.
func (s NativeScale) Number(expr string) string { return s.AsNumber(expr) }

// Extremes implements Scale.
func (s NativeScale) Extremes() (lowest, highest string) { return s.Lowest, s.Highest }
