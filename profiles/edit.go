package profiles

import "tidemark/profiles/internal/yamlfile"

// edit runs change on what is on disk now, since an editor may have saved the file meanwhile.
func (c *Config) edit(change func(*files) error) error {
	c.editing.Lock()
	defer c.editing.Unlock()
	if err := c.reload(); err != nil {
		return err
	}
	return change(c.current.Load())
}

// update never saves a file that it cannot read back.
func (c *Config) update(path string, change func(*file, *yamlfile.Document) error) error {
	err := yamlfile.Update(path, func(old []byte) ([]byte, error) {
		f, err := parseFile(path, old)
		if err != nil {
			return nil, err
		}
		d, err := yamlfile.Parse(old)
		if err != nil {
			return nil, err
		}
		if len(d.Root().Content) == 0 {
			if err := d.Patch([]string{"version"}, nil, versionField().write()); err != nil {
				return nil, err
			}
		}
		if err := change(f, d); err != nil {
			return nil, err
		}
		data, err := d.Bytes()
		if err == nil {
			_, err = parseFile(path, data)
		}
		return data, err
	})
	if err != nil {
		return configError(path, err)
	}
	return c.reload()
}
