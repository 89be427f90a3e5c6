// Package platforms holds the tests of what each platform is sent: golden SQL, the forms that a
// platform refuses, and, given a T-SQL server, the exported procedure and the warehouses' SQL.
//
// After a deliberate change to the SQL, run its tests with -update and read the difference.
package platforms
