package worktree

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/user"

	"repair/internal/child"
)

// asOwner returns the way to run git for the user whose checkout dir is. Under root that is the user's own account, since
// root's files in .git would lock them out, and since their settings, hooks and signing key are the ones that apply.
// It is only so where git takes the checkout from root too: safe.directory stays git's decision.
func asOwner(ctx context.Context, dir string) runner {
	if os.Geteuid() != 0 {
		return runner{}
	}
	gitDir, err := git(ctx, dir, "", "rev-parse", "--absolute-git-dir")
	if err != nil {
		return runner{}
	}
	info, err := os.Stat(gitDir)
	if err != nil {
		return runner{}
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Uid == 0 {
		return runner{}
	}
	owner := accountOf(ctx, stat.Uid, stat.Gid)
	if _, err := owner.git(ctx, dir, "", "rev-parse", "--git-dir"); err != nil {
		return runner{} // An owner who cannot reach the checkout has nothing to be locked out of.
	}
	invoked := os.Getenv("SUDO_UID") == strconv.Itoa(int(stat.Uid))
	if _, err := owner.with("user.useConfigOnly=true").git(ctx, dir, "", "var", "GIT_AUTHOR_IDENT"); err != nil || !invoked {
		owner.env = append(owner.env, ownIdentity(ctx, dir)...)
	}
	return owner
}

// accountOf asks getent and id, which also know the accounts of a directory service.
func accountOf(ctx context.Context, uid, gid uint32) runner {
	account := runner{user: &syscall.Credential{Uid: uid, Gid: gid}}
	name, home := "", "/nonexistent"
	entry, _ := child.Command(ctx, "getent", "passwd", strconv.Itoa(int(uid))).Output()
	if users, _ := user.ParsePasswd(bytes.NewReader(entry)); len(users) > 0 {
		name = users[0].Name
		home = users[0].Home
		groups, _ := child.Command(ctx, "id", "-G", "--", name).Output()
		for group := range strings.FieldsSeq(string(groups)) {
			if id, err := strconv.ParseUint(group, 10, 32); err == nil {
				account.user.Groups = append(account.user.Groups, uint32(id))
			}
		}
	}
	// With sudo -E, the environment is the user's already.
	if os.Getenv("HOME") != home {
		account.env = []string{"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, ".config")}
	}
	account.env = append(account.env, "USER="+name, "LOGNAME="+name)
	return account
}

// ownIdentity is the environment in which a commit bears the name of this process's user.
func ownIdentity(ctx context.Context, dir string) []string {
	var env []string
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		identity, err := git(ctx, dir, "", "var", role+"_IDENT")
		if err != nil {
			continue
		}
		name, rest, _ := strings.Cut(identity, " <")
		email, _, _ := strings.Cut(rest, ">")
		env = append(env, role+"_NAME="+name, role+"_EMAIL="+email)
	}
	return env
}
