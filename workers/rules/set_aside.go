package rules

import (
	"time"

	"footfall.dev/footfall/internal/base/timespan"
)

// setAsideDuration is how long no rule runs for a person who has exceeded a limit.
const setAsideDuration = 10 * time.Minute

// setAsideList holds the people for whom no rule runs. All of their events are skipped, because a rule that saw only
// some of them could report a false absence.
type setAsideList struct {
	people map[string]setAsideEntry
	// reloadedBytes is the size of each person's events that were read again since periodStart.
	reloadedBytes map[string]int
	periodStart   time.Time
}

// setAsideEntry says when a person is reloaded, and from which event timestamp their state must then be complete.
type setAsideEntry struct {
	releaseAt, earliestTimestamp time.Time
}

func newSetAsideList() setAsideList {
	return setAsideList{people: map[string]setAsideEntry{}, reloadedBytes: map[string]int{}, periodStart: time.Now()}
}

func (l *setAsideList) contains(person string) bool {
	_, isListed := l.people[person]
	return isListed
}

// releaseDue moves the people whose time has passed at now to stale. Once per setAsideDuration it clears reloadedBytes.
func (l *setAsideList) releaseDue(now time.Time, stale *staleSet) {
	for person, entry := range l.people {
		if !now.Before(entry.releaseAt) {
			delete(l.people, person)
			stale.add(person, entry.earliestTimestamp)
		}
	}
	if now.Sub(l.periodStart) >= setAsideDuration {
		l.reloadedBytes = map[string]int{}
		l.periodStart = now
	}
}

// setPersonAside discards the state of person, and skips their events for setAsideDuration. The reload after that finds
// the matches of the skipped period.
func (s *session) setPersonAside(person string) {
	earliestTimestamp := s.lateness.time
	for _, rule := range s.rules {
		earliestTimestamp = timespan.Earlier(earliestTimestamp, s.cursor.IngestWatermark.Add(-rule.Grace))
	}
	s.engine.RemovePeople([]string{person})
	delete(s.setAside.reloadedBytes, person)
	s.setAside.people[person] = setAsideEntry{
		releaseAt:         time.Now().Add(setAsideDuration),
		earliestTimestamp: earliestTimestamp,
	}
}
