#!/bin/bash
# Sets up and starts PostgreSQL, PuppetDB and Puppet Server as puppet.example.com. It is for scripts/in-root, and ruins any other machine.
set -euo pipefail
if [ "$(hostname -f)" != puppet.example.com ] || [ "$(ls /sys/class/net)" != lo ]; then
  echo "Run this by make test-fleet." >&2
  exit 2
fi
cd /

# A short life gains more from a quick start than from an optimizing compiler.
java="java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g"
ssl=/var/lib/puppet/ssl

cat >/etc/puppet/puppet.conf <<CONF
[main]
server = puppet.example.com
certname = puppet.example.com
color = false

[server]
autosign = true
storeconfigs = true
storeconfigs_backend = puppetdb
CONF
printf '[main]\nserver_urls = https://puppet.example.com:8081\n' >/etc/puppet/puppetdb.conf
printf 'server:\n  facts: {terminus: puppetdb, cache: yaml}\n' >/etc/puppet/routes.yaml
mkdir -p /etc/puppet/code/environments/production

conf=/etc/puppet/puppetserver/conf.d
cat >$conf/test.conf <<CONF
product: { check-for-updates: false }
dropsonde: { enabled: false }
versioned-code: { code-id-command: /usr/local/bin/code-id, code-content-command: /usr/local/bin/code-content }
CONF

# These two make the catalogs static.
git config --system safe.directory '*'
# shellcheck disable=SC2016 # The scripts expand them.
{
  printf '#!/bin/sh\ngit -C "/etc/puppet/code/environments/$1" rev-parse HEAD 2>/dev/null || date +%%s\n' >/usr/local/bin/code-id
  printf '#!/bin/sh\ngit -C "/etc/puppet/code/environments/$1" show "$2:$3"\n' >/usr/local/bin/code-content
}
chmod +x /usr/local/bin/code-{id,content}

# The server's JRuby sees none of the system's gems.
mkdir /usr/lib/puppetserver/eyaml
cp -r /usr/share/rubygems-integration/all/gems/{hiera-eyaml,optimist}-*/lib/* /usr/lib/ruby/vendor_ruby/highline* /usr/lib/puppetserver/eyaml
sed -i 's|ruby-load-path: \[|&/usr/lib/puppetserver/eyaml, |' $conf/puppetserver.conf
install -d -o puppet -m 700 /etc/puppet/eyaml
env -C /etc/puppet/eyaml runuser -u puppet -- eyaml createkeys

sed -i '/^jruby-puppet: {/a max-active-instances: 1' $conf/puppetserver.conf
sed -i '\|/puppet/v4/catalog|,/sort-order/ s/deny: "\*"/allow: "puppet.example.com"/' $conf/auth.conf
puppetserver ca setup --certname puppet.example.com --subject-alt-names puppet.example.com
chown -R puppet:puppet $ssl /etc/puppet/puppetserver

sed -i 's/^#\?fsync = .*/fsync = off/' /etc/postgresql/*/main/postgresql.conf
service postgresql start
runuser -u postgres -- psql -q -v ON_ERROR_STOP=1 <<SQL
create user puppetdb password 'puppetdb';
create user puppetdb_read password 'puppetdb';
grant puppetdb_read to puppetdb;
create database puppetdb owner puppetdb encoding 'UTF8' template template0;
\\c puppetdb
create extension pg_trgm;
alter default privileges for user puppetdb in schema public grant select on tables to puppetdb_read;
alter default privileges for user puppetdb in schema public grant execute on functions to puppetdb_read;
SQL
install -o puppetdb -m 600 $ssl/private_keys/puppet.example.com.pem /etc/puppetdb/key.pem
install -m 644 $ssl/certs/puppet.example.com.pem /etc/puppetdb/cert.pem
install -m 644 $ssl/certs/ca.pem /etc/puppetdb/ca.pem
cat >>/etc/puppetdb/conf.d/jetty.ini <<CONF
ssl-host = 0.0.0.0
ssl-port = 8081
ssl-key = /etc/puppetdb/key.pem
ssl-cert = /etc/puppetdb/cert.pem
ssl-ca-cert = /etc/puppetdb/ca.pem
CONF
cat >/etc/puppetdb/conf.d/database.ini <<CONF
[database]
subname = //localhost:5432/puppetdb
username = puppetdb
password = puppetdb

[read-database]
subname = //localhost:5432/puppetdb
username = puppetdb_read
password = puppetdb

[puppetdb]
disable-update-checking = true
CONF

install -d -o puppet /run/puppetserver
# shellcheck disable=SC2086 # One word for each option.
{
  runuser -u puppetdb -- $java -cp /usr/share/puppetdb/puppetdb.jar clojure.main -m puppetlabs.puppetdb.core services \
    --config /etc/puppetdb/conf.d --bootstrap-config /etc/puppetdb/bootstrap.cfg &
  runuser -u puppet -- $java -Djruby.lib=/usr/share/jruby/lib -jar /usr/share/puppetserver/puppetserver.jar \
    --config $conf --bootstrap-config /etc/puppet/puppetserver/services.d &
} </dev/null >/var/log/servers.log 2>&1

running() { [ "$(curl -s --max-time 10 --cacert $ssl/certs/ca.pem "$1/status/v1/simple")" = running ]; }
until running http://localhost:8080 && running https://puppet.example.com:8140; do
  if [ "$(jobs -r | wc -l)" != 2 ] || [ $SECONDS -gt 900 ]; then
    tail -n 30 /var/log/servers.log /var/log/puppet{db,server}/puppet{db,server}.log >&2
    exit 1
  fi
  sleep 2
done
