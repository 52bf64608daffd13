package textfmt

// Nearest returns the choice with the smallest edit distance to a word, or "" if that is more than limit.
func Nearest(word string, choices []string, limit int) (nearest string) {
	for _, choice := range choices {
		if len(word) > len(choice)+limit {
			continue
		}
		if edits := distance(word, choice); edits <= limit {
			nearest, limit = choice, edits-1
		}
	}
	return nearest
}

// distance counts the letters to add, drop, change or swap with their neighbours to turn a into b.
func distance(a, b string) int {
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for j := range rows[i] {
			if i == 0 || j == 0 {
				rows[i][j] = i + j
				continue
			}
			change := rows[i-1][j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			rows[i][j] = min(change, rows[i-1][j]+1, rows[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				rows[i][j] = min(rows[i][j], rows[i-2][j-2]+1)
			}
		}
	}
	return rows[len(a)][len(b)]
}
