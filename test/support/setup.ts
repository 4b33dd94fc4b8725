import tls from 'node:tls';

// The suite opens some 20,000 connections. Left to choose, Node agrees on P-384, which makes a handshake four times dearer.
tls.DEFAULT_ECDH_CURVE = 'X25519:P-256:P-384';
