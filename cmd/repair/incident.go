package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"repair/trace"
)

// bindIncident adds the flags that say why a fix was made, unless the command has them.
func bindIncident(cmd *cobra.Command) {
	if flags := cmd.Flags(); flags.Lookup("ticket") == nil {
		flags.String("ticket", "", "the incident's `name` or address, for the recording, the commit and `repair status`")
		flags.Var(new(expiry), "expires", "when the fix should be gone again: a date, or a time from now such as 12h or 7d")
	}
}

func incidentOf(cmd *cobra.Command) trace.Incident {
	incident := trace.Incident{Expires: time.Time(*cmd.Flags().Lookup("expires").Value.(*expiry))}
	incident.Ticket, _ = cmd.Flags().GetString("ticket")
	if v := visitorOf(cmd); v != nil {
		incident.Operator = v.name
	}
	return incident
}

type expiry time.Time

func (e *expiry) Type() string { return "date" }

func (e *expiry) String() string {
	if time.Time(*e).IsZero() {
		return ""
	}
	return time.Time(*e).Format(time.RFC3339)
}

func (e *expiry) Set(text string) error {
	at, err := time.Parse(time.RFC3339, text)
	if day, notADate := time.ParseInLocation(time.DateOnly, text, time.Local); notADate == nil {
		at, err = day.Add(24*time.Hour-time.Second), nil
	}
	if days, notDays := strconv.Atoi(strings.TrimSuffix(text, "d")); notDays == nil && strings.HasSuffix(text, "d") {
		at, err = time.Now().AddDate(0, 0, days), nil
	}
	if wait, notAWait := time.ParseDuration(text); notAWait == nil {
		at, err = time.Now().Add(wait), nil
	}
	if err != nil || at.Before(time.Now()) {
		return errors.New("give a date that is yet to come, such as " + time.Now().AddDate(0, 0, 7).Format(time.DateOnly) + ", or 12h or 7d")
	}
	*e = expiry(at.Truncate(time.Second))
	return nil
}
