package learn

import "encoding/json"

// storedModelV1 is a file of the cache. Its fields are the format: another shape needs another struct, and a new version in the key.
type storedModelV1 struct {
	Script  string            `json:"Script"`
	Guard   string            `json:"Guard"`
	Runs    int               `json:"Runs"`
	Checked int               `json:"Checked"`
	Touched map[string]string `json:"Touched"`
}

func encodeModel(m *model) ([]byte, error) {
	return json.Marshal(storedModelV1{Script: m.Script, Guard: m.Guard, Runs: m.Runs, Checked: m.Checked, Touched: m.Touched})
}

// decodeModel returns nil for a damaged file.
func decodeModel(data []byte) *model {
	var stored storedModelV1
	if json.Unmarshal(data, &stored) != nil || stored.Script == "" {
		return nil
	}
	return &model{Script: stored.Script, Guard: stored.Guard, Runs: stored.Runs, Checked: stored.Checked, Touched: stored.Touched}
}
