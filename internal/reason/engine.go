package reason

// What stands in for the server, and why a verdict may depend on that.
const (
	LocalRelease         Code = "The node is taken to run %s, as this machine does. Otherwise give its facts with --facts."
	LocalFacts           Code = "%s was compiled with this machine's facts. Give its own with --facts."
	QueryWithoutPuppetDB Code = "puppetdb_query found nothing, since there is no PuppetDB; give it with --puppetdb"
	ExportsFromCache     Code = "%s resources that other nodes export are taken from the node's last catalog: there is no PuppetDB"
	ExportsLeftOut       Code = "%s resources that other nodes export are left out: there is no PuppetDB"
	CollectedSecrets     Code = "These collected resources hold secrets and were left out, so what they manage looks unmanaged: %s. " +
		"Give --puppetdb."
	ServerOnlyData         Code = "Only the server has the Hiera data in %s. %s"
	StoodIn                Code = "Made-up values stood in for %s: %s."
	TestTakenToPass        Code = "The server's value is taken to pass the test at %s, which the made-up one fails."
	ServerTest             Code = "only the server can tell whether its value passes the test at %s"
	NeedsServerValue       Code = "the patched code needs the %s %s, and only the server can tell whether it has that"
	DropsServerResource    Code = "the patch drops a reference to %s, which only the server's data declares"
	SetsServerKey          Code = "the patch sets %s, which the server's own data may overrule"
	FailsWithOtherStandIns Code = "the patched code does not compile with other stand-ins: %v"
	DependsOnServerValue   Code = "what the patch does to %s depends on a value that only the server has"
	NearStandIn            Code = "code near the patch depends on the %s %s, and compiles with no other value than the one made up for it"
	UntrustedPuppetDB      Code = "The PuppetDB that %s names was not asked, since it would get your credentials. %s"
)

// How the checkout differs from what the server ran.
const (
	CachedCatalogUnreadable Code = "The recording's cached catalog cannot be read, so the checkout was not compared with it: %v"
	NotDeployedCode         Code = "This checkout is not the code that the server last ran%s. It %s.\nThe patches are right for this " +
		"checkout. %s"
	CatalogLacks   Code = "Without %s, the catalog is not quite the node's own: it %s."
	CatalogDiffers Code = "The checkout is the deployed revision, but the node's facts or the server's modules differ: the " +
		"catalog here %s."
)

// What is not known of the other nodes.
const (
	OtherEnvironments Code = "Only the nodes in the environment %s were compared. PuppetDB also has %s."
	NodesWithoutFacts Code = "PuppetDB has no facts of these nodes, so they were not compared: %s"
	NodesInNoPart     Code = "no shard had %s, so they were compiled here"
	NodesNeverCompile Code = "The patch's effect is unknown on the nodes that compile neither with nor without it: %s"
	OnlyOrderChanges  Code = "Only the order of resources changes on %s"
	EmptyCatalogs     Code = "The code gives an empty catalog to %s. If an ENC classifies them, give it with --enc."
	MissingClasses    Code = "PuppetDB shows classes that this checkout does not give to %s, so the patch may do more there than " +
		"is shown. Check out the deployed code, and give the site's ENC with --enc."
	ExportsChange Code = "the patch changes exported resources (%s), and what that does to %s is not known"
	OnlyCollected Code = "another node exports %s, and this one only collects it"
	Mind          Code = "Note that %s."
)

// Warnings about a recording, a patch or a search for fixes.
const (
	MadeInBackground   Code = "it changed in the background, so it is left out, and Puppet will revert it"
	DecideOnBackground Code = "If it is part of the fix, press space on it or add --take-in %s. If not, add --leave-out %[1]s."
	IdleChangesLeftOut Code = "Changed in the background, and so left out: %s.\nIf that is part of the fix, press space on " +
		"it in the picker, or give --take-in."
	BinaryPatch      Code = "A changed line of %s holds a secret, so as a file or as JSON that part is a binary patch."
	NothingRehearsed Code = "Nothing was rehearsed: %v"
	NoFixSearch      Code = "No fix was searched for. %s: %s"
	FixSearchCut     Code = "Only the first findings were searched for a fix. Apply those, and verify again."
)
