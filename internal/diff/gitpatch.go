package diff

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"repair/internal/source"
)

// Discreet renders a file's change for `git apply` without quoting any of its old lines that are secret, by their number.
// Context stops short of such a line. If one has to change, the result is a binary patch, which copies it unseen.
func Discreet(change source.FileChange, secret func(line int) bool) (text string, isBinary bool) {
	whole := source.Patch{change}.Unified()
	lines := Align(string(change.Old), string(change.New))
	isSecret := func(line Line) bool { return line.Old > 0 && secret(line.Old) }
	header, _, found := strings.Cut(whole, "\n@@ ")
	if !found || !slices.ContainsFunc(lines, isSecret) {
		return whole, false
	}
	if slices.ContainsFunc(lines, func(line Line) bool { return line.Op == Removed && isSecret(line) }) {
		return binaryPatch(header, change), true
	}
	text = header + "\n"
	for _, part := range parts(lines, contextLines, isSecret) {
		text += discreetHunk(lines, part)
	}
	return text, false
}

// InUTF8 is the text that Discreet gave for a change, or else a binary patch, which has the same effect and is ASCII.
func InUTF8(text string, change source.FileChange) string {
	header, _, found := strings.Cut(text, "\n@@ ")
	if !found || utf8.ValidString(text) {
		return text
	}
	return binaryPatch(header, change)
}

func discreetHunk(lines []Line, part source.Span) string {
	count := func(lines []Line, without Op) (n int) {
		for _, line := range lines {
			if line.Op != without {
				n++
			}
		}
		return n
	}
	hunk := Hunk(lines[part.Start:part.End])
	_, body, _ := strings.Cut(hunk.String(), "\n")
	oldStart := count(lines[:part.Start], Added) + 1
	newStart := count(lines[:part.Start], Removed) + 1
	oldCount, newCount := count(hunk, Added), count(hunk, Removed)
	if part.End < len(lines) && hunk[len(hunk)-1].Op != Same {
		// Git takes a hunk that ends in a change for the file's end. An empty line with no newline is context that matches anywhere.
		body += "\n\\ No newline at end of file\n"
		oldCount++
		newCount++
	}
	if oldCount == 0 {
		// A range of no lines is named by the line before it, and git takes line 1 for the file's start.
		oldStart = max(oldStart-1, 2)
	}
	return fmt.Sprintf("@@ -%d,%d +%d,%d @@\n%s", oldStart, oldCount, newStart, newCount, body)
}

func binaryPatch(header string, change source.FileChange) string {
	blob := func(text []byte) (id [sha1.Size]byte) {
		if text != nil {
			id = sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(text), text))
		}
		return id
	}
	method, data := "literal", []byte(nil)
	if len(change.New) > 0 {
		method = "delta"
		data = delta(change.Old, change.New)
	}
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	start, names, _ := strings.Cut(header, "\n--- ")
	return fmt.Sprintf("%s\nindex %x..%x\n--- %s\nGIT binary patch\n%s %d\n%s\n", start, blob(change.Old), blob(change.New), names, method,
		len(data), base85(packed.Bytes()))
}

const (
	// copyInstruction is followed by an offset of four bytes and a size of two.
	copyInstruction = 0xbf
	maxCopyBytes    = 0xffff
	// maxMatchBytes bounds the search for new text among the replaced lines.
	maxMatchBytes  = 256
	maxBase85Bytes = 52
)

// delta is in git's pack format. It spells out only the bytes that the replaced lines lack.
func delta(before, after []byte) []byte {
	out := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(before))), uint64(len(after)))
	take := func(from, to int) {
		for ; from < to; from += maxCopyBytes {
			out = binary.LittleEndian.AppendUint32(append(out, copyInstruction), uint32(from))
			out = binary.LittleEndian.AppendUint16(out, uint16(min(to-from, maxCopyBytes)))
		}
	}
	done := 0
	for _, edit := range source.LineEdits(string(before), string(after)) {
		take(done, edit.Start)
		replaced := string(before[edit.Start:edit.End])
		for rest := edit.New; rest != ""; {
			n := 0
			for n < min(len(rest), maxMatchBytes) && strings.Contains(replaced, rest[:n+1]) {
				n++
			}
			if n == 0 {
				out = append(out, 1, rest[0])
				rest = rest[1:]
				continue
			}
			at := edit.Start + strings.Index(replaced, rest[:n])
			take(at, at+n)
			rest = rest[n:]
		}
		done = edit.End
	}
	take(done, len(before))
	return out
}

// base85 is git's own kind: other digits than Ascii85, in lines that start with their length.
func base85(data []byte) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var out []byte
	for line := range slices.Chunk(data, maxBase85Bytes) {
		out = append(out, digits[9+len(line)])
		for word := range slices.Chunk(line, 4) {
			n := binary.BigEndian.Uint32(append(word, 0, 0, 0))
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				out = append(out, digits[n/place%85])
			}
		}
		out = append(out, '\n')
	}
	return string(out)
}
