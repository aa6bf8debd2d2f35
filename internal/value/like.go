package value

import "strconv"

// Like gives text the type of old, where it reads back the same.
func Like(old any, text string) any {
	switch old.(type) {
	case int64:
		return Natural(text)
	case float64:
		if f, err := strconv.ParseFloat(text, 64); err == nil && Text(f) == text {
			return f
		}
		return Natural(text)
	case bool:
		if text == "true" || text == "false" {
			return text == "true"
		}
	}
	return text
}

// Natural makes an integer of a text that is written as one.
func Natural(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && Text(n) == text {
		return n
	}
	return text
}
