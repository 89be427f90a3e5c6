package yamlfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// encoding is how a file was saved, so that an edit can save it the same way.
type encoding struct {
	utf16 byteOrder // nil for UTF-8
	mark  bool
	crlf  bool
}

// Text returns the content of a UTF-8 or UTF-16 file, without a byte-order mark and with LF line ends.
func Text(data []byte) (string, error) {
	text, _, err := decode(data)
	return text, err
}

func decode(data []byte) (string, encoding, error) {
	e := encoding{utf16: utf16Order(data)}
	text := string(data)
	if e.utf16 != nil {
		if len(data)%2 != 0 {
			return "", e, Problemf(0, "the file is UTF-16, and ends in the middle of a character").Advise("Save it again as UTF-8.")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = e.utf16.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	text, e.mark = strings.CutPrefix(text, byteOrderMark)
	e.crlf = strings.Contains(text, "\r\n")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	// The end-of-file mark that the copy command of Windows appends.
	text = strings.TrimSuffix(text, "\x1a")

	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return "", e, Problemf(i+1, "the text is not UTF-8, and its code page cannot be told").Advise("Save the file as UTF-8.")
		}
		if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' }) {
			return "", e, Problemf(i+1, "the line holds a control character").Advise("Remove it, and save the file as UTF-8.")
		}
	}
	return text, e, nil
}

// utf16Order needs no mark: a file starts with ASCII, whose other half is a zero byte.
func utf16Order(data []byte) byteOrder {
	switch {
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func (e encoding) encode(text string) []byte {
	if e.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if e.mark {
		text = byteOrderMark + text
	}
	if e.utf16 == nil {
		return []byte(text)
	}
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = e.utf16.AppendUint16(data, unit)
	}
	return data
}
