package grant

import (
	"slices"
	"strings"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/sqlgen"
)

// database is one of the profile's, with what is needed of it so far.
type database struct {
	*conn.Reader
	needs sqlgen.Access
	notes []string
}

// write is add for a table that a profile which runs nothing only reads, and never creates.
func (d *database) write(n sqlgen.Need) {
	switch {
	case d.needs.Loads:
		d.add(n)
	case n.Table.Exists:
		d.add(sqlgen.Need{Table: n.Table, Privileges: sqlgen.MaySelect})
	}
}

func (d *database) add(n sqlgen.Need) {
	if !n.Table.Exists {
		n.Table.Name.Table = ""
	}
	i := slices.IndexFunc(d.needs.Tables, func(other sqlgen.Need) bool { return other.Table.Name == n.Table.Name })
	if i < 0 {
		d.needs.Tables = append(d.needs.Tables, n)
		return
	}
	known := &d.needs.Tables[i]
	known.Privileges, known.Sequences = known.Privileges|n.Privileges, append(known.Sequences, n.Sequences...)
	if known.Columns == nil || n.Columns == nil {
		known.Columns = nil
		return
	}
	known.Columns = slices.Compact(slices.Sorted(slices.Values(append(known.Columns, n.Columns...))))
}

func (d *database) script(login string) string {
	location := d.Pool.Connector.Location()
	granting, hasLogins := d.Dialect.(sqlgen.Granting)
	if !hasLogins {
		need := "to read the file"
		if d.needs.Loads {
			need = "to write to the file and to its folder"
		}
		return sqlgen.Comment(location+" is a "+d.Driver.Title+" database, which has no grants. Tidemark needs "+need+".") + "\n"
	}
	d.needs.Server = d.Server()
	if login != "" {
		d.needs.Server.User, d.needs.Server.Login = login, login
	}
	header := append([]string{"Run this as an administrator of " + location + ". " + d.needs.Server.User + " must be a user there."}, d.notes...)
	if d.needs.Loads {
		header = append(header, "A repair that removes extra rows also needs DELETE on its target.")
	}
	return sqlgen.Comment(strings.Join(header, "\n")) + "\n" + sqlgen.Plain(sqlgen.Terminated(granting.Grants(d.needs))) + "\n"
}
