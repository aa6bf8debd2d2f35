package secret

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/value"
)

// In these tables the secret is between « and ».
func check(t *testing.T, redact func(*Redactor, string) string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		before, rest, marked := strings.Cut(line, "«")
		hidden, after, _ := strings.Cut(rest, "»")
		want := line
		if marked {
			want = before + "<redacted:1>" + after
		}
		got := redact(&Redactor{}, before+hidden+after)
		if got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if again := redact(&Redactor{}, got); again != got {
			t.Errorf("redacting %q again gives %q", got, again)
		}
	}
}

func TestSecretsInFiles(t *testing.T) {
	check(t, (*Redactor).Text,
		"password = «hunter»\n", "db_password=«s3cr3t!»\r\nport=1\r\n", "\ufeffPASSWORD: «two words» # why\n", "  bindpw «swordfish»\n",
		"requirepass «foobared»", `{"user": "a", "apiKey": "«abc\"def»"}`, `'password' => '«x y»',`, `$cfg['db']['passwd'] = "«pw»";`,
		`define('DB_PASSWORD', '«wp-pass»');`, "<password>«tomcat»</password>", `<user name="a" password="«tomcat»"/>`,
		"export AWS_SECRET_ACCESS_KEY=«/k7MDENG+bPxRfiCYEXAMPLEKEY»", "url = postgres://app:«p4ss»@db/app", "# old password: «Winter2020»",
		"machine h login bob password «plain»", "//nas/x /mnt cifs user=a,password=«pw»,uid=1 0 0", "    stats auth admin:«letmein»",
		"bob:«$6$saltsalt$0123456789abcdefghij»", "Authorization: Bearer «abcdefgh12345678»", "id «AKIAIOSFODNN7EXAMPLE» x",
		"password = «123456»", "rocommunity «public»", "spring.datasource.password=«pässwörd»",
		"smtp:\n  password: >-\n    «one\n    two»\n  port: 25\n", "SetEnv STRIPE_KEY «Zq81abcdEFGH»", "salt: «0123456789abcdef0123456789abcdef»",
		"password = «/Zq81abcdEF»", "tls.key: «LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQpNSUlF»\nnext: 1",
	)
}

func TestAValueIsJudgedByItsKey(t *testing.T) {
	check(t, (*Redactor).Text,
		`<property name="password" value="«tomcat»"/>`, `<add value='«a&amp;b»' key="Smtp.Password"/>`,
		`<entry key="db.password">«plain»</entry>`,
		"<property><value>«plain»</value><name>ssl.keystore.password</name></property>", "<secret><![CDATA[«a<b»]]></secret>",
		"api_keys:\n  - «Zq03xKp7»\n", "- name: DB_PASSWORD\n  value: «plain»\n", "passwords:\n  bob: «Tr0ub4dor»\n",
		`{"auths":{"registry.example.com":{"auth":"«Ym9iOmh1bnRlcjI=»"}}}`, "{\n\t\"Name\": \"token\",\n\t\"Value\": \"«plain»\"\n}",
		"url=postgres://u:«a/b»@h/db", "dsn https://«3f9a1c7e5b»@sentry.example.com/7", "password = «$Zq04xKp7»", "createUser ops SHA «plain»",
		// Only gitleaks knows this one.
		"publish «npm_"+strings.Repeat("a1B2c3D4e5F6", 3)+"» now",
		`<property name="password.file" value="hunter"/>`, "- name: DB_HOST\n  value: db1\n", "auth: required\nport: 1\n",
		"git://deploy1@host/repo",
	)
}

func TestLooksGenerated(t *testing.T) {
	for _, word := range strings.Fields("Otter5Basalt Summer2024 3f9a1c7e5b2d qXzRtPlmWv Winter!Rain 550e8400-e29b-41d4-a716-446655440000") {
		if !LooksGenerated(word) {
			t.Errorf("%s is taken for harmless", word)
		}
	}
	for _, word := range strings.Fields(`-Xmx2048m sha256sum web01.example.com PasswordAuthentication ECDHE-RSA-AES128-GCM-SHA256 utf8mb4_bin
		x86_64-linux-gnu AAAAC3NzaC1lZDI1NTE5 $remote_addr 2026-01-31T10 chacha20-poly1305@openssh.com MaxRequestWorkers 1.22.1-9+deb12u1`) {
		if LooksGenerated(word) {
			t.Errorf("%s is taken for a secret", word)
		}
	}
}

func TestEverywhereReachesEachFieldAndChangesNoOriginal(t *testing.T) {
	type inner struct {
		Text string
		Kept string `mask:"-"`
	}
	type outer struct {
		List  []*inner
		Table map[string]any
	}
	build := func(text string) outer { return outer{[]*inner{{text, "a"}}, map[string]any{"a": []any{text, 1}}} }
	original := build("a")
	if got := Everywhere(original, strings.ToUpper); !reflect.DeepEqual(got, build("A")) || !reflect.DeepEqual(original, build("a")) {
		t.Errorf("got %v, and the original is %v", got, original)
	}
}

func TestKeywordsPathsAndPublicKeysStay(t *testing.T) {
	check(t, (*Redactor).Text,
		"%ops ALL=(root) NOPASSWD: /usr/sbin/service", "bob ALL=NOPASSWD:ALL", "bob ALL=(ALL) PASSWD: ALL", "PasswordAuthentication no",
		"PermitRootLogin prohibit-password", "server_tokens off;", "password_file = /etc/app/pw", "password = /run/secrets/db",
		"passwd:         files systemd", "password\trequisite\t\tpam_deny.so", "password [success=1 default=ignore] pam_unix.so obscure",
		"proxy_pass http://127.0.0.1:8080;", "fastcgi_pass unix:/run/php/php8.2.sock;", "ProxyPass /api balancer://app1", "PASS_MAX_DAYS 90",
		"ssl_certificate_key /etc/ssl/k.pem;", "private_key = ./keys/a.pem", "password = ${DB_PASSWORD}", "password=$PW", "password =",
		`password = ""`, "token_ttl = 3600", "max_token = 512", "# Change the password before you go live.", "Ask the desk for a password today",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDRandomLookingPublicKey0123456789abcdefgh bob@example.com", "use_token: true",
		"http://example.com:8080/a@b", "password: ENC[PKCS7,MIIBiQYJKoZI]", "bypass = cache1", "root:x:0:0:root:/root:/bin/bash",
		"AuthUserFile /etc/apache2/.htpasswd", "Defaults passwd_tries=3", "auth required pam_unix.so try_first_pass retry=3",
		"routing_key = orders_eu_west_1", "proxy_cache_key $scheme$host", "gpg_key: 6F6B15509CF8E59E6E469F327F438280EF8D349F",
		"password: >\n  ENC[PKCS7,MIIB]\n",
		"deploy_key: AAAAC3NzaC1lZDI1NTE5AAAAIDRandom", "ca: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUM",
	)
}

func TestSecretsInCommands(t *testing.T) {
	check(t, (*Redactor).Command,
		"mysql -u root -p«hunter» app", "mysql -u root -p app", "mkdir -p /srv/app", "curl -u bob:«pw» https://example.com",
		"tool --password «pw» run",
		"tool --password=«pw»", "tool --password --verbose", "PGPASSWORD=«pw» psql", "echo 'bob:«new pw»' | chpasswd", "chpasswd <<< bob:«pw»",
		"echo «pw» | passwd --stdin bob", "usermod -p '«hash»' bob", "sshpass -p «pw» ssh h", "redis-cli -a «pw» ping",
		"htpasswd -b /etc/users bob «pw»",
		`mysql -e "ALTER USER a IDENTIFIED BY '«pw»'"`, `psql -c "ALTER ROLE a PASSWORD '«pw»'"`, "passwd deploy01", "getent passwd user123",
		"grep bob /etc/passwd /etc/group", "cp /etc/passwd passwd.2024", "echo 'password = «pw»' >> /etc/app.conf", "grep -ri password /etc/app",
		"cat >k <<EOF\n«-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----»\nEOF",
	)
}

func TestOneSecretHasOneNumberEverywhere(t *testing.T) {
	var r Redactor
	r.Text("password = spring-2026\ntoken = postgres\n")
	for text, want := range map[string]string{
		"sed -i 's/^password = .*/password = spring-2026/' f": "sed -i 's/^password = .*/password = <redacted:1>/' f",
		"login spring-2026 now":                               "login <redacted:1> now",
		"psql -U postgres --password postgres":                "psql -U postgres --password <redacted:2>",
	} {
		if got := r.Command(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestValues(t *testing.T) {
	var r Redactor
	facts, _ := value.FromJSON([]byte(`{"db_password":"x1","ssh":{"rsa":{"key":"AAAAB3Nza"}},"passwords":{"bob":"Tr0ub4dor"},"port":5432,
		"user_data":"#!/bin/sh\nmysql -pabc","manage_password":true,"tokens":["a"],"password_file":"/etc/pw"}`))
	got, _ := value.JSON{Value: r.Value("", facts)}.MarshalJSON()
	want := `{"db_password":"<redacted:1>","ssh":{"rsa":{"key":"AAAAB3Nza"}},"passwords":{"bob":"<redacted:2>"},"port":5432,` +
		`"user_data":"#!/bin/sh\nmysql -p<redacted:3>","manage_password":true,"tokens":["a"],"password_file":"/etc/pw"}`
	if text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(got)); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestMaskKeepsLines(t *testing.T) {
	got := Mask("+password = x1\n-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\nend\n")
	if want := "+password = <redacted>\n<redacted>\n\n\nend\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWithhold(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	der, _ := x509.MarshalPKCS8PrivateKey(private)
	public, _ := x509.MarshalPKIXPublicKey(private.Public())
	for _, c := range []struct {
		path, content string
		withheld      bool
	}{
		{"/etc/shadow", "", true}, {"/etc/gshadow-", "", true}, {"/etc/.shadow.swp", "", true}, {"/root/shadow.bak.2", "", true},
		{"/etc/ssh/ssh_host_rsa_key", "", true}, {"/etc/ssh/ssh_host_rsa_key.pub", "ssh-rsa AAAA", false},
		{"/etc/eyaml/private_key.pkcs7.pem~", "", true}, {"/etc/krb5.keytab", "", true}, {"/etc/puppetlabs/puppet/ssl/certs/a.pem", "", true},
		{"/srv/notes.txt", "see\n" + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), true},
		{"/srv/etc.tgz", "\x1f\x8b\x08\x00", true}, {"/srv/blob", string(der), true}, {"/srv/blob", string(public), false},
		{"/srv/a.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})), false},
		{"/srv/copy", "root:$y$abc:19000:0:99999:7:::\n", true}, {"/etc/passwd", "root:x:0:0:root:/root:/bin/bash\n", false},
		{"/etc/app/db_password", "hunter\n", true}, {"/etc/app/api.key", "c2VjcmV0==\n", true}, {"/etc/hostname", "web1\n", false},
		{"/etc/pam.d/common-password", "password requisite pam_deny.so\n", false}, {"/etc/ssh/sshd_config", "PermitRootLogin no\n", false},
	} {
		if reason := Withhold(c.path, []byte(c.content)); (reason != "") != c.withheld {
			t.Errorf("%s with %.20q: reason %q", c.path, c.content, reason)
		}
	}
}

func TestOriginal(t *testing.T) {
	for name, want := range map[string]string{
		"/e/a.conf.bak": "/e/a.conf", "/e/a~": "/e/a", "/e/.a.swp": "/e/a", "/e/#a#": "/e/a", "/e/a.2026-01-31": "/e/a",
		"/e/a.bak-20260131": "/e/a",
		"/e/a.orig.1":       "/e/a", "/e/a.dpkg-old": "/e/a", "/e/a.conf": "", "/e/.old": "", "/e/threshold": "", "/e/a.disabled": "",
	} {
		if got := Original(name); got != want {
			t.Errorf("Original(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestOnlyTheSecretChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		filler := rapid.StringMatching(`([a-j]{1,8}[ =:]{1,2}[a-j0-9/é]{0,8}\r?\n){0,4}`)
		head, tail := filler.Draw(t, "head"), filler.Draw(t, "tail")
		head += rapid.SampledFrom([]string{"password = ", "\tapi_key: ", "DB_PASS=", "secret "}).Draw(t, "name")
		secret := rapid.StringMatching(`Z[A-Za-z0-9!#%+/]{8,20}[0-9]`).Draw(t, "secret")
		if got, want := new(Redactor).Text(head+secret+"\n"+tail), head+"<redacted:1>\n"+tail; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkText(b *testing.B) {
	text := strings.Repeat("listen = 127.0.0.1:8080 # the port for clients\npassword_file = /etc/app/pw\n", 15_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		new(Redactor).Text(text)
	}
}
