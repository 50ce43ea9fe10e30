// Package schedule is the domain: schedules, executions, the rules that change
// them, and the ports through which they reach storage, engines and people.
//
// The rules are pure. They take the time as an argument and collect their
// effects in a [Changes], which one transaction then writes.
package schedule
