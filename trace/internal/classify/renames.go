package classify

import (
	"path/filepath"
	"slices"
	"strings"

	"repair/trace/internal/snapshot"
)

// identity is what must be equal for one path to be another, moved. An inode's number alone is never enough.
type identity struct {
	kind        snapshot.Kind
	digest      snapshot.Digest
	target      string
	size, mtime int64
}

// maxCandidates bounds the search among many files that are all alike.
const maxCandidates = 64

// findRenames pairs deleted paths with created ones. It returns, for each new path, the old one.
func (a *analysis) findRenames(paths []string) map[string]string {
	from, taken := map[string]string{}, map[string]bool{}
	var gone []*trail
	fresh := map[identity][]*trail{}
	for _, path := range paths {
		switch t := a.trails[path]; {
		case t.noise.Given() || t.holdsEntries:
		case t.deleted():
			gone = append(gone, t)
		case t.created():
			e := t.end()
			for _, id := range slices.Compact([]identity{identify(e, e.Hashed), identify(e, false)}) {
				fresh[id] = append(fresh[id], t)
			}
		}
	}
	pair := func(old, now string) {
		from[now] = old
		taken[old] = true
	}
	for _, old := range gone {
		if taken[old.path] {
			continue
		}
		var now *trail
		if before := old.before(); before.Kind == snapshot.Dir {
			now = a.movedDirectory(old, paths, fresh[identify(before, false)], from)
		} else {
			now = movedFile(old, fresh[identify(before, before.Hashed)], from)
		}
		if now == nil {
			continue
		}
		pair(old.path, now.path)
		for _, path := range below(paths, now.path) {
			inside := a.trails[path]
			was := old.path + strings.TrimPrefix(path, now.path)
			switch origin := a.trails[was]; {
			case from[path] != "" || taken[was] || inside.noise.Given() || !inside.created():
			case origin != nil && origin.deleted() && !origin.noise.Given() && alike(origin.before(), inside.end()):
				pair(was, path)
			case origin == nil && a.atStart(was).Kind == snapshot.Unknown:
				from[path] = was
			}
		}
	}
	return from
}

func identify(e snapshot.Entry, byDigest bool) identity {
	switch {
	case e.Kind != snapshot.File:
		return identity{kind: e.Kind, target: e.Target}
	case byDigest:
		return identity{kind: e.Kind, digest: e.Digest}
	}
	return identity{kind: e.Kind, size: e.Size, mtime: e.Mtime}
}

func alike(a, b snapshot.Entry) bool {
	return a.Kind == b.Kind && a.Target == b.Target && (a.Kind != snapshot.File || a.SameContent(b))
}

// below returns those of the sorted paths that lie in dir.
func below(paths []string, dir string) []string {
	start, _ := slices.BinarySearch(paths, dir+"/")
	end, _ := slices.BinarySearch(paths, dir+"0") // '0' follows '/'
	return paths[start:end]
}

func movedFile(old *trail, candidates []*trail, from map[string]string) *trail {
	before := old.before()
	var best *trail
	bestScore, tied := 0, false
	for _, candidate := range candidates[:min(len(candidates), maxCandidates)] {
		score := moveScore(old.path, candidate.path, before, candidate.end())
		if from[candidate.path] != "" || score < bestScore {
			continue
		}
		tied = score == bestScore
		best = candidate
		bestScore = score
	}
	if tied {
		return nil
	}
	return best
}

// moveScore weighs the signs that a new file is an old one with the same content. Each outweighs all before it.
func moveScore(oldPath, newPath string, before, now snapshot.Entry) int {
	score, hasContent := 0, before.Size > 0
	if hasContent {
		score++
	}
	if hasContent && filepath.Base(oldPath) == filepath.Base(newPath) {
		score += 2
	}
	if before.Mtime == now.Mtime && (hasContent || before.Ino == now.Ino) {
		score += 4
	}
	return score
}

// movedDirectory finds a directory by its inode and birth or, as a move between file systems copies it, by what it holds.
func (a *analysis) movedDirectory(old *trail, paths []string, candidates []*trail, from map[string]string) *trail {
	before, held := old.before(), below(paths, old.path)
	held = held[:min(len(held), maxCandidates)]
	var best *trail
	bestScore := 0
	for _, candidate := range candidates[:min(len(candidates), 16*maxCandidates)] {
		now := candidate.end()
		if from[candidate.path] != "" {
			continue
		}
		if before.Btime != 0 && before.SameInode(now) {
			return candidate
		}
		score := 0
		for _, path := range held {
			moved := a.trails[candidate.path+strings.TrimPrefix(path, old.path)]
			if moved != nil && alike(a.trails[path].before(), moved.end()) {
				score++
			}
		}
		if 2*score <= len(held) {
			score = 0
		}
		// A copy keeps the time, to the nanosecond; an archive's round times prove nothing.
		if before.Mtime == now.Mtime && before.Mtime%1e9 != 0 && before.Mtime != now.Btime {
			score++
		}
		if score > bestScore {
			best = candidate
			bestScore = score
		}
	}
	return best
}
