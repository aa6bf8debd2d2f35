package reason

// What of a patch was not tried, each followed by what to do about it.
const (
	UnreadFiles Code = "no node that was compiled reads %s"
	GiveAReader Code = "Give a node that uses it with --fleet, --facts or --puppetdb, or review that part by hand."

	UnrunCode   Code = "no node that was compiled runs the patched code at %s"
	GiveARunner Code = "Give a node that gets there with --fleet or --facts, and --puppetdb if the code loops over a query. " +
		"Or review that part by hand."

	ReachesBrokenNodes Code = "the patch may reach %s, for which there is no catalog with or without it"
	FixBrokenNodes     Code = "Make those nodes compile, perhaps by giving all of their facts, or take them out of the fleet."

	CheckoutLacksResource Code = "the server's catalog has %s, and this checkout does not"
	CheckoutLacksRevision Code = "the server built %s from the revision %s, which this checkout lacks"
	CheckOutDeployed      Code = "Fetch, check out the code that the node last ran, and try again."

	ReadsIgnoredFiles Code = "the patched code reads %s, which git ignores, so a deploy will lack it"
	AddIgnoredFiles   Code = "Commit it with `git add -f`, or give it a name that git does not ignore."

	ReadsWorkTree   Code = "the code reads %s by the work tree's own path, where the patch is not applied"
	FindByModule    Code = "Have the code find the file through its module, or have the server compile with `repair review --server`."
	QueryMayChange  Code = "%s asks PuppetDB about resources, and the patch may change the answer through %s"
	CheckQueryByEye Code = "PuppetDB answers from the catalogs without the patch. Check by hand what the query finds once it is deployed."

	MalformedEncrypted Code = "the encrypted value at %s %s, so no server can decrypt it. Encrypt it again, and paste all of ENC[...]."
)

// Why a run may fail on a node that compiles.
const (
	NeedsWhatNodeLacks Code = "on %s, %s needs %s, which that node's catalog does not provide"
	FailsOnNewNode     Code = "on %s: %s"
	ProvideOrMove      Code = "Declare what is missing for those nodes too, or move the resource to code that only the others get."
)

// BrokenNodesReadOnlyTheirData is taken for granted about nodes that do not compile.
const BrokenNodesReadOnlyTheirData Code = "%s, which cannot be compiled, would read no Hiera data outside their own hierarchies"
