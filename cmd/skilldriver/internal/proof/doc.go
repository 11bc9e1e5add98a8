// Package proof holds no code. Its property tests compare the whole product
// with simple models: which skills and files an agent gets, and who is served
// after a host has granted, refused or failed.
package proof
