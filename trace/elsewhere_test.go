package trace

import (
	"strings"
	"testing"
)

// The root of the machine is an overlay, which tells only of writes. /data is a file system that tells of all.
func TestChangesAnywhereAreKeptAndADaemonsAreToldApart(t *testing.T) {
	s := newServer(t)
	s.Must(`mkdir -p /data /usr/share/app/deep /srv/app; mount -t tmpfs -o mode=755 tmpfs /data; mkdir -p /data/app/conf
		for file in /usr/share/app/deep/a.conf /data/app/conf/{edited,removed,closed}.conf; do echo x=1 >$file; done
		echo 'sed -i s/1/2/ /usr/share/app/deep/a.conf /data/app/conf/edited.conf; rm /data/app/conf/removed.conf' >/run/inner.sh
		echo 'chmod 600 /data/app/conf/closed.conf; mkdir /data/app/conf/new; echo y >/data/app/conf/new/b.conf' >>/run/inner.sh
		mkfifo /run/work; setsid perl -e 'open(my $f, "+<", "/run/work"); while (<$f>) { chomp; open(my $o, ">>", $_); print $o "1\n" }' &
		sleep 0.1`)
	o := sitAt(t, s.Command("recorder", "-o", "/run/fix.rec"))
	o.enter("bash </run/inner.sh", "base64 -d <<<L3Nydi9hcHAvc3RhdGUKL2RhdGEvYXBwL3N0YXRlCg== >/run/work; sleep 0.3")
	s.Must("echo z=1 >/etc/second-terminal.conf; printf '0 3 * * * root true\n' | tee /etc/cron.d/db-backup >/etc/app.log")
	o.leave()

	r := s.recorded()
	r.lists("file /usr/share/app/deep/a.conf", "file /data/app/conf/edited.conf", "file /data/app/conf/removed.conf",
		"file /data/app/conf/closed.conf", "directory /data/app/conf/new", "file /data/app/conf/new/b.conf",
		"file /etc/second-terminal.conf", "file /etc/cron.d/db-backup", "file /etc/app.log")
	if c := r.change("file /data/app/conf/edited.conf"); c.Before != nil || string(c.After.Content) != "x=2\n" {
		t.Errorf("the edit is %+v", c)
	}
	if c := r.change("file /data/app/conf/new/b.conf"); c.Before == nil || !c.Before.Absent {
		t.Errorf("the new file is %+v", c)
	}
	if !r.change("file /srv/app/state").Background {
		t.Error("the daemon's write is not in the background")
	}
}

// An audited shell keeps its history and its screen in files that only root may read.
func TestATranscriptOfTheSessionHidesNoCommandAndIsNotRecorded(t *testing.T) {
	s := newServer(t)
	s.Must(`echo 'readonly PROMPT_COMMAND="history -a"' >/root/.bashrc; echo sesame-lantern >/run/note; install -m 600 /dev/null /srv/log`)
	s.Must(`mkfifo /run/screen; setsid perl -e 'open(my $f, "+<", "/run/screen"); while (<$f>) { open(my $o, ">>/srv/log"); print $o $_ }' &
		sleep 0.1`)
	o := sitAt(t, s.Command("recorder", "-o", "/run/fix.rec"))
	o.enter("echo a >/etc/one.conf", "{ history 2; cat /run/note; } >/run/screen; sleep 0.3", "echo b >/etc/two.conf")
	o.leave()

	r := s.recorded()
	if got := r.change("file /etc/one.conf").Command; got != "echo a >/etc/one.conf" {
		t.Errorf("the command is %q", got)
	}
	if c := r.change("file /srv/log"); c.After.Content != nil || !c.Background {
		t.Errorf("the transcript is %q, in the background: %t", c.After.Content, c.Background)
	}
}

// Nothing tells who writes the other end of `repair --record | tee`, or when.
func TestACopyOfTheScreenIsKnownByItsPrompt(t *testing.T) {
	s := newServer(t)
	s.Must(`echo '(rec) root@web1:~# echo a >/etc/one.conf' >/run/screen`)
	o := sitAt(t, s.Command("recorder", "-o", "/run/fix.rec"))
	o.enter("echo a >/etc/one.conf", "install -m 600 /run/screen /srv/log")
	o.leave()

	r := s.recorded()
	r.lists("file /etc/one.conf")
	if got := r.change("file /etc/one.conf").Command; got != "echo a >/etc/one.conf" {
		t.Errorf("the command is %q", got)
	}
	if c := r.change("file /srv/log"); c.After.Content != nil {
		t.Errorf("the transcript is %q", c.After.Content)
	}
}

func TestAClosedHomeHidesOnlyWhatLooksGenerated(t *testing.T) {
	s := newServer(t)
	s.Must(`install -d -m 700 /home/ann /srv/closed
		echo 'echo "colorscheme desert Xk29Qm47Lp" | tee /home/ann/.vim /srv/closed/a' >/run/fix.sh
		recorder -o /run/fix.rec -- sh /run/fix.sh`)
	r := s.recorded()
	if got := string(r.change("file /home/ann/.vim").After.Content); !strings.HasPrefix(got, "colorscheme desert <private:") {
		t.Errorf("the home's file holds %q", got)
	}
	if got := string(r.change("file /srv/closed/a").After.Content); strings.Contains(got, "desert") {
		t.Errorf("the closed file holds %q", got)
	}
}

// An operator tries a command by hand, and then puts it into a file.
func TestAFileThatHoldsATypedCommandKeepsItsContent(t *testing.T) {
	s := newServer(t)
	o := sitAt(t, s.Command("recorder", "-o", "/run/fix.rec"))
	o.enter("ls /srv", "echo '0 3 * * * root ls /srv' >/etc/cron.d/here")
	s.Must("echo '0 4 * * * root ls /srv' >/etc/cron.d/second-terminal")
	o.leave()

	r := s.recorded()
	for name, want := range map[string]string{"here": "0 3 * * * root ls /srv\n", "second-terminal": "0 4 * * * root ls /srv\n"} {
		if got := r.change("file /etc/cron.d/" + name).After; string(got.Content) != want {
			t.Errorf("%s holds %q, and is withheld as %q", name, got.Content, got.Withheld)
		}
	}
}
