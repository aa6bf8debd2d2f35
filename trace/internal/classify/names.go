package classify

import (
	"context"
	"os/user"
	"strconv"
	"sync"
	"time"

	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
)

func (a *analysis) owner(names accounts, e snapshot.Entry) string {
	if name := names.owners[strconv.Itoa(int(e.UID))]; name != "" {
		return name
	}
	return UserName(e.UID)
}

func (a *analysis) group(names accounts, e snapshot.Entry) string {
	if name := names.groupNames[strconv.Itoa(int(e.GID))]; name != "" {
		return name
	}
	return GroupName(e.GID)
}

// UserName is the name of the user with that number, or else the number.
func UserName(uid uint32) string {
	return lookUp("passwd", uid, func(id string) (string, error) {
		found, err := user.LookupId(id)
		if err != nil {
			return "", err
		}
		return found.Username, nil
	})
}

// GroupName is the name of the group with that number, or else the number.
func GroupName(gid uint32) string {
	return lookUp("group", gid, func(id string) (string, error) {
		found, err := user.LookupGroupId(id)
		if err != nil {
			return "", err
		}
		return found.Name, nil
	})
}

var accountNames sync.Map

// lookUp falls back on getent, since a static program cannot ask a directory service itself.
func lookUp(database string, number uint32, local func(id string) (string, error)) string {
	id := strconv.Itoa(int(number))
	if name, found := accountNames.Load(database + id); found {
		return name.(string)
	}
	name, err := local(id)
	if err != nil {
		out, _ := host.Output(context.Background(), 2*time.Second, "getent", database, id)
		name = id
		if len(records(out, 3)) > 0 {
			name = records(out, 3)[0][0]
		}
	}
	accountNames.Store(database+id, name)
	return name
}
